#include "server/billing/rerun_actions.h"

#include "core/base/log.h"
#include "server/billing/ledger/cancellations.h"

namespace steward::billing {
namespace {

/// The id by which Slurm updates this job and no other task of its array.
std::string id_for_update(const JobRecord& job) {
  return job.array_id != 0 && job.tasks.size() == 1 ? job.label() : std::to_string(job.id);
}

/// The reason is recorded first, so that no crash can leave a cancelled job without it.
bool cancel_with_reason(slurm::Client& slurm, Ledger& ledger, const RerunAction& action) {
  const RunKey run = current_run_of(action.job, ledger.cluster());
  bool was_recorded = false;
  ledger.write([&](Store& store) {
    was_recorded = !cancellation_reason(store, run).empty();
    record_cancellation(store, run, action.job.uid, ledger.time().now(), action.reason);
  });
  const auto undo_record = [&] {
    if (!was_recorded) ledger.write([&](Store& store) { remove_cancellation(store, run); });
  };
  try {
    if (slurm.cancel_cron_job(id_for_update(action.job))) return true;
  } catch (const Error&) {
    undo_record();
    throw;
  }
  undo_record();
  return false;
}

/// Returns false if the job has ended or is changing state.
bool apply(slurm::Client& slurm, Ledger& ledger, const RerunAction& action) {
  using enum RerunAction::Kind;
  const JobRecord& job = action.job;
  if (action.kind == cancel) return cancel_with_reason(slurm, ledger, action);
  slurm::HoldChange change = slurm::HoldChange::none;
  if (action.kind == hold) change = slurm::HoldChange::hold;
  if (action.kind == release) change = slurm::HoldChange::release;
  return slurm.change_hold(id_for_update(job), change, action.admin_comment());
}

}  // namespace

void execute(slurm::Client& slurm, Ledger& ledger, const std::vector<RerunAction>& actions) {
  std::string failure;
  for (const RerunAction& action : actions) {
    try {
      if (apply(slurm, ledger, action) && action.kind != RerunAction::Kind::remove_note)
        log::info("job {}: {}", action.job.label(),
                  action.kind == RerunAction::Kind::release ? "Released." : action.reason);
    } catch (const Error& error) {
      if (failure.empty()) failure = fmt::format("job {}: {}", action.job.label(), error.what());
    }
  }
  if (failure.empty()) return;
  throw Error(
      "cannot apply the budget to {}. stewardd must run as SlurmUser, or as an administrator of "
      "Slurm",
      failure);
}

}  // namespace steward::billing
