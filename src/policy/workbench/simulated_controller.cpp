#include "policy/workbench/simulated_controller.h"

namespace steward::workbench {

void SimulatedController::join(uint32_t uid, const std::string& account) {
  accounting_.associations.push_back({.uid = uid, .account = account});
  if (default_account(uid).empty()) accounting_.default_accounts[uid] = account;
}

/// An association for this partition takes priority over a general one.
const Accounting::Association* SimulatedController::association(
    uint32_t uid, std::string_view account, const std::string& partition) const {
  const std::string name = account.empty() ? default_account(uid) : lowercase(account);
  const Accounting::Association* general = nullptr;
  for (const Accounting::Association& each : accounting_.associations) {
    if (each.uid != uid || each.account != name) continue;
    if (each.partition == partition) return &each;
    if (each.partition.empty()) general = &each;
  }
  return general;
}

std::optional<AccountingDefaults> SimulatedController::accounting_defaults(
    uint32_t uid, std::string_view account, const std::string& partition) const {
  AccountingDefaults defaults{.account = account.empty() ? default_account(uid) : ""};
  const Accounting::Association* found = association(uid, account, partition);
  if (found != nullptr && !found->default_qos.empty()) {
    defaults.qos = found->default_qos;
  } else if (found != nullptr && found->qos.size() == 1) {
    defaults.qos = found->qos.front();
  } else if (accounting_.qos_priorities.contains("normal")) {
    defaults.qos = "normal";
  }
  return defaults;
}

bool SimulatedController::has_association(uint32_t uid, const std::string& account,
                                          const std::string& partition) const {
  return association(uid, account, partition) != nullptr;
}

std::string SimulatedController::default_account(uint32_t uid) const {
  const auto found = accounting_.default_accounts.find(uid);
  return found == accounting_.default_accounts.end() ? "" : found->second;
}

slurm::Association SimulatedController::find_association(uint32_t uid, const std::string& account,
                                                         const std::string& partition) const {
  const Accounting::Association* found = association(uid, account, partition);
  if (found == nullptr) return {};
  Strings names = found->qos;
  std::ranges::sort(names);
  return {found->default_qos, steward::join(names, ","), found->comment};
}

std::optional<uint32_t> SimulatedController::qos_priority(const std::string& name) const {
  const auto found = accounting_.qos_priorities.find(lowercase(name));
  return found == accounting_.qos_priorities.end() ? std::nullopt : std::optional(found->second);
}

ScriptValue SimulatedController::job_field(uint32_t job_id, const char* name) const {
  if (job_ == nullptr || job_id != slurm::CapturedJob::kJobId) return {};
  return job_->record_field(name);
}

std::vector<uint32_t> SimulatedController::job_ids() const {
  was_asked_for_jobs_ = true;
  if (job_ == nullptr) return {};
  return {slurm::CapturedJob::kJobId};
}

/// Returns a new value each time, because a script outlives this object and would keep its list of
/// jobs.
int64_t SimulatedController::last_job_change() const {
  static std::atomic<int64_t> changes = 0;
  return ++changes;
}

}  // namespace steward::workbench
