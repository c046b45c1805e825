#pragma once

#include "base/calendar.h"
#include "base/text.h"
#include "model/job_spec.h"

namespace steward {

/// A node as the controller has it now. Sizes are MiB.
struct NodeRecord {
  std::string name;
  Strings partitions;
  std::string features;
  std::string gres;
  std::string gres_used;
  std::string architecture;
  std::string system;

  std::string state;  ///< Slurm's word in lower case, with no suffix.
  std::string reason;
  UnixTime reason_time = 0;
  bool is_down = false;
  bool is_drained = false;  ///< Or draining, or failing.
  /// For these reasons or another: reserved, rebooting, not responding, not there yet.
  bool takes_no_jobs = false;
  bool is_silent = false;   ///< It does not respond.
  bool is_unknown = false;  ///< It has not been heard from since the controller began.

  uint64_t boards = 0;
  uint64_t sockets = 0;
  uint64_t cores_per_socket = 0;
  uint64_t threads_per_core = 0;
  uint64_t cpus = 0;
  uint64_t usable_cpus = 0;  ///< Without those kept for the system.
  uint64_t allocated_cpus = 0;
  uint64_t memory = 0;
  uint64_t usable_memory = 0;
  uint64_t allocated_memory = 0;
  uint64_t temporary_disk = 0;
  std::optional<double> load;
};

struct PartitionRecord {
  std::string name;
  bool is_default = false;
  bool accepts_jobs = false;
  bool starts_jobs = false;
  uint64_t node_count = 0;
  uint64_t most_minutes = kUnlimited;
  uint64_t most_nodes = kUnlimited;
};

struct Inventory {
  UnixTime time = 0;
  std::vector<PartitionRecord> partitions;
  std::vector<NodeRecord> nodes;
};

}  // namespace steward
