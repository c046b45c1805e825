#pragma once

#include <optional>
#include <string>

#include "model/request.h"

// What slurmctld has in its memory, for code that runs inside it. Call these only while Slurm
// waits for a plugin's answer: it then holds the locks that they need.
namespace steward::slurm {

struct ControllerSettings {
  std::string slurm_conf;
  std::string state_folder;
  std::string cluster;
};

ControllerSettings controller_settings();

/// False in any program but slurmctld, where nothing else here may be called.
bool is_in_controller();

/// Root, SlurmUser, or an operator or administrator in Slurm's accounting.
bool is_operator(uint32_t uid);

/// What Slurm would choose for a job of this user in this partition, given the account that it
/// names, if any. Nullopt if this Slurm cannot be asked.
std::optional<AccountingDefaults> accounting_defaults(uint32_t uid, std::string_view account,
                                                      const std::string& partition);

/// Empty if there is none.
std::string default_account(uint32_t uid);

/// What a script can read of an association. Each is empty if it has none.
struct Association {
  std::string default_qos;
  std::string qos_list;
  std::string comment;
};

/// With no account, that of the user's default one.
Association find_association(uint32_t uid, const std::string& account,
                             const std::string& partition);

/// Nullopt if there is no such QOS.
std::optional<uint32_t> qos_priority(const std::string& name);

/// Whether the user has an association with the account that is good in this partition.
bool has_association(uint32_t uid, const std::string& account, const std::string& partition);

}  // namespace steward::slurm
