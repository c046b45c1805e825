#pragma once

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

}  // namespace steward::resctrl
