#pragma once

#include <optional>
#include <string>

#include "model/request.h"

// What slurmctld has in its memory, for code that runs inside it. Call these from Slurm's own
// threads: it holds the locks that they need.
namespace steward::slurm {

struct ControllerSettings {
  std::string slurm_conf;
  std::string state_folder;
  std::string cluster;
};

ControllerSettings controller_settings();

/// Root, SlurmUser, or an operator or administrator in Slurm's accounting.
bool is_operator(uint32_t uid);

/// What Slurm would choose for a job of this user in this partition, given the account that it
/// names, if any. Nullopt if this Slurm cannot be asked.
std::optional<AccountingDefaults> accounting_defaults(uint32_t uid, std::string_view account,
                                                      const std::string& partition);

/// Whether the user has an association with the account that is good in this partition.
bool has_association(uint32_t uid, const std::string& account, const std::string& partition);

}  // namespace steward::slurm
