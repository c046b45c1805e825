#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

namespace steward {

using Text = std::optional<std::string>;
using Number = std::optional<uint64_t>;

/// Slurm's INFINITE, whatever the width of the field.
inline constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();

inline constexpr uint64_t kNiceOffset = 0x80000000;

/// What a job asks for, under the names that Slurm gives the fields. Unset is nullopt, never a
/// magic number. The script and the environment are left out on purpose.
struct JobSpec {
  Text account;
  Text acctg_freq;
  Text admin_comment;
  Text alloc_node;
  Text array_inx;
  Text batch_features;
  Text comment;
  Text container;
  Text cpus_per_tres;
  Text dependency;
  Text exc_nodes;
  Text features;
  Text licenses;
  Text mail_user;
  Text mem_per_tres;
  Text name;
  Text network;
  Text partition;
  Text prefer;
  Text qos;
  Text req_nodes;
  Text reservation;
  Text std_err;
  Text std_in;
  Text std_out;
  Text tres_per_job;
  Text tres_per_node;
  Text tres_per_socket;
  Text tres_per_task;
  Text wckey;
  Text work_dir;

  Number begin_time;  ///< Unix time.
  Number core_spec;
  Number cores_per_socket;
  Number cpus_per_task;
  Number deadline;  ///< Unix time.
  Number enforce_binding;
  Number mail_type;  ///< A bit for each kind of event.
  Number max_nodes;
  Number min_cpus;
  Number min_mem_per_cpu;   ///< MiB.
  Number min_mem_per_node;  ///< MiB; 0 asks for all of it.
  Number min_nodes;
  Number nice;  ///< With kNiceOffset added.
  Number ntasks_per_core;
  Number ntasks_per_node;
  Number ntasks_per_socket;
  Number ntasks_per_tres;
  Number num_tasks;
  Number overcommit;
  Number pn_min_cpus;
  Number pn_min_tmp_disk;
  Number req_switch;
  Number requeue;
  Number shared;  ///< 0 is --exclusive.
  Number sockets_per_node;
  Number threads_per_core;
  Number time_limit;  ///< Minutes.
  Number time_min;    ///< Minutes.
  Number use_min_nodes;
  Number wait4switch;  ///< Seconds.

  bool operator==(const JobSpec& other) const;
};

enum class JobKind : uint8_t { batch, interactive };

inline std::string_view name_of(JobKind kind) {
  return kind == JobKind::batch ? "batch" : "interactive";
}

/// The field's text; empty if it is unset.
inline std::string_view text_of(const Text& field) {
  return field ? std::string_view(*field) : std::string_view();
}

}  // namespace steward
