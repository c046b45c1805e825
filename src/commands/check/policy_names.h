#pragma once

#include "core/config/config_files.h"
#include "slurm/conf/slurm_conf.h"

namespace steward::commands {

struct UnknownName {
  std::string message;        ///< With the file and line.
  bool refuses_jobs = false;  ///< If false, a part of a rule merely has no effect.
};

/// The partitions, users and groups that steward.yaml names but the site does not have. The policy
/// must be valid. Queries the user database, but no Slurm daemon.
std::vector<UnknownName> unknown_names(ConfigFiles& files, const slurm::SlurmConf& conf);

}  // namespace steward::commands
