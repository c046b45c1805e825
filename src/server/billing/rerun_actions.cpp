#include "server/billing/rerun_actions.h"

#include "core/base/log.h"
#include "slurm/client/holds.h"

namespace steward::billing {
namespace {

using Kind = RerunAction::Kind;

/// Slurm has no place for the reason, so the ledger keeps it for `steward bill`.
bool cancel(Ledger& ledger, const RerunAction& action) {
  const QueuedJob& job = action.job;
  ledger.write([&](Sql& sql) {
    sql.run("INSERT OR REPLACE INTO cancellations VALUES (?, ?, ?, ?, ?)",
            {job.job_id, job.submit, unix_time(), int64_t{job.uid}, action.reason});
  });
  return slurm::cancel_cron_job(job.label);
}

void carry_out(Ledger& ledger, const RerunAction& action) {
  using slurm::HoldChange;
  HoldChange change = HoldChange::none;
  if (action.kind == Kind::hold) change = HoldChange::hold;
  if (action.kind == Kind::release) change = HoldChange::release;
  const bool is_done = action.kind == Kind::cancel
                           ? cancel(ledger, action)
                           : slurm::change_hold(action.job.label, change, action.admin_comment());
  if (is_done && action.kind != Kind::remove_note)
    log::info("job {}: {}", action.job.label,
              action.kind == Kind::release ? "Released." : action.reason);
}

}  // namespace

void carry_out(Ledger& ledger, const std::vector<RerunAction>& actions) {
  std::string failure;
  for (const RerunAction& action : actions) {
    try {
      carry_out(ledger, action);
    } catch (const Error& error) {
      if (failure.empty()) failure = fmt::format("job {}: {}", action.job.label, error.what());
    }
  }
  if (failure.empty()) return;
  throw Error(
      "cannot apply the budget to {}. stewardd must run as SlurmUser, or as an administrator of "
      "Slurm",
      failure);
}

}  // namespace steward::billing
