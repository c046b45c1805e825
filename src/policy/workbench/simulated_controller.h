#pragma once

#include <atomic>

#include "policy/workbench/site.h"
#include "slurm/capture/captured_job.h"

namespace steward::workbench {

/// A controller for rules and scripts to query. It has a copy of the accounting, and at most one
/// job.
class SimulatedController final : public slurm::Controller {
 public:
  explicit SimulatedController(Site& site) : site_(site), accounting_(site.accounting()) {}

  /// Adds an association, as onboarding would.
  void join(uint32_t uid, const std::string& account);
  void hold(const slurm::CapturedJob& job) { job_ = &job; }
  bool was_asked_for_jobs() const { return was_asked_for_jobs_; }

  std::optional<AccountingDefaults> accounting_defaults(
      uint32_t uid, std::string_view account, const std::string& partition) const override;
  bool has_association(uint32_t uid, const std::string& account,
                       const std::string& partition) const override;
  Strings account_lineage(const std::string& account) const override {
    return site_.accounts().lineage_of(account);
  }
  std::string default_account(uint32_t uid) const override;
  slurm::Association find_association(uint32_t uid, const std::string& account,
                                      const std::string& partition) const override;
  std::optional<uint32_t> qos_priority(const std::string& name) const override;
  ScriptValue job_field(uint32_t job_id, const char* name) const override;
  std::vector<uint32_t> job_ids() const override;
  int64_t last_job_change() const override;
  bool has_log() const override { return false; }

 private:
  const Accounting::Association* association(uint32_t uid, std::string_view account,
                                             const std::string& partition) const;

  Site& site_;
  Accounting accounting_;
  const slurm::CapturedJob* job_ = nullptr;
  mutable std::atomic<bool> was_asked_for_jobs_ = false;
};

}  // namespace steward::workbench
