#pragma once

#include "core/config/config_files.h"
#include "slurm/conf/slurm_conf.h"

namespace steward::commands {

struct UnknownName {
  std::string message;        ///< With the file and line.
  bool refuses_jobs = false;  ///< Otherwise a part of a rule only has no effect.
};

/// The partitions, users and groups that a policy names and that this site does not have. The
/// policy must have loaded. It asks the user database, and no daemon.
std::vector<UnknownName> unknown_names(ConfigFiles& files, const slurm::SlurmConf& conf);

}  // namespace steward::commands
