#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/text.h"
#include "core/model/request.h"
#include "core/model/script_value.h"

namespace steward::slurm {

struct ControllerSettings {
  std::string slurm_conf;
  std::string state_directory;
  std::string cluster;
};

/// The settings of the slurmctld that this runs in.
ControllerSettings controller_settings();

/// False in any program but slurmctld.
bool is_in_controller();

/// False while this slurmctld stands by as a backup, or is still starting.
bool is_in_charge();

/// Root, SlurmUser, or an operator or administrator in Slurm's accounting. For slurmctld only.
bool is_operator(uint32_t uid);

/// Whether Slurm refuses a job in an account that is not the user's. For slurmctld only.
bool enforces_associations();

/// What a script can read of an association. Each is empty if it has none.
struct Association {
  std::string default_qos;
  std::string qos_list;
  std::string comment;
};

/// Queries to the memory of the controller that got a request. The workbench simulates it.
class Controller {
 public:
  /// What Slurm would choose for a job of this user in this partition, given the account that it
  /// names, if any. Nullopt if this Slurm cannot be asked.
  virtual std::optional<AccountingDefaults> accounting_defaults(
      uint32_t uid, std::string_view account, const std::string& partition) const = 0;
  /// Whether the user has an association with the account that is valid in this partition.
  virtual bool has_association(uint32_t uid, const std::string& account,
                               const std::string& partition) const = 0;
  /// The account, its parent, and so on up to the root. Empty if the account is unknown.
  virtual Strings account_lineage(const std::string& account) const = 0;

  // For scripts. These throw if this Slurm cannot be asked.

  /// Empty if there is none.
  virtual std::string default_account(uint32_t uid) const = 0;
  /// If `account` is empty, the user's default account is used.
  virtual Association find_association(uint32_t uid, const std::string& account,
                                       const std::string& partition) const = 0;
  /// Nullopt if there is no such QOS.
  virtual std::optional<uint32_t> qos_priority(const std::string& name) const = 0;

  /// Nil if there is no such job or field.
  virtual ScriptValue job_field(uint32_t job_id, const char* name) const = 0;
  virtual std::vector<uint32_t> job_ids() const = 0;
  /// Changes whenever job_ids() may have changed.
  virtual int64_t last_job_change() const = 0;

  /// If false, a script's log lines are kept in its step.
  virtual bool has_log() const = 0;

 protected:
  ~Controller() = default;
};

/// The slurmctld that this runs in. Ask it only while Slurm waits for a plugin's answer: it then
/// holds the locks that are needed.
const Controller& this_controller();

}  // namespace steward::slurm
