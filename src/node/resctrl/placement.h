#pragma once

#include "node/resctrl/machine.h"
#include "node/resctrl/settings.h"

namespace steward::resctrl {

/// The facts that decide a job's group on one node. They all come from Slurm, and not from the
/// user.
struct JobShape {
  std::string partition;
  std::string qos;
  std::string account;
  uint64_t gpus = 0;
  uint64_t most_on_a_socket = 0;
  bool has_whole_node = false;
};

/// The first group whose `when` holds, or else Slurm's choice. Empty if the job is not confined.
std::string group_for(const JobShape& job, const Settings& settings);

bool depends_on_qos(const Settings& settings);

/// Sums over the domains that can count; unknown if none can.
struct Counters {
  std::optional<uint64_t> cache_bytes;
  std::optional<uint64_t> traffic_bytes;
  std::optional<uint64_t> local_traffic_bytes;

  static Counters of(const std::string& group_directory);
};

/// As `1.5 MiB`, or `unknown`.
std::string bytes_text(std::optional<uint64_t> bytes);

/// Where a job's steps on one node go, from its prolog to its epilog.
struct Placement {
  std::string node;
  uint32_t job_id = 0;
  std::string group_directory;    ///< Empty if the job is not confined.
  std::string monitor_directory;  ///< Empty if the job is not monitored.

  std::string group() const { return std::string(name_in(group_directory)); }
};

/// The placements of this host's jobs. `state` is the directory in which nodes keep their files.
class Placements {
 public:
  explicit Placements(const std::string& state);

  /// Creates the job's monitoring group if possible, and writes the note that the job's steps read.
  void add(const std::string& node, uint32_t job_id, const JobShape& job, const Settings& settings,
           const Machine& machine) const;
  /// Logs the job's counters, and removes all that add() made.
  void finish(const std::string& node, uint32_t job_id) const;

  std::vector<Placement> list() const;
  std::string note_of(const std::string& node, uint32_t job_id) const;

 private:
  Placement read(const std::string& node, uint32_t job_id) const;

  std::string directory_;
};

}  // namespace steward::resctrl
