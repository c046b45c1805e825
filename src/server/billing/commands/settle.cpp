// An administrator's decision on a run for which the ledger and Slurm disagree.
#include <set>

#include "server/billing/commands/choose_run.h"
#include "server/billing/commands/common.h"
#include "server/billing/ledger/disputes.h"
#include "server/billing/ledger/entries.h"
#include "server/billing/posting.h"

namespace steward::billing {
namespace {

/// A run that only `reconcile` has found has no dispute yet, but can also be settled.
std::vector<Dispute> disputes_named(Store& store, const Request& request) {
  std::vector<Dispute> disputes = open_disputes(store);
  if (request["job"] == "all") {
    if (disputes.empty()) throw Error("no run is waiting to be settled");
    return disputes;
  }
  const auto number = parse_number(request["job"]);
  if (!number)
    throw Error("settle takes a job's numeric id, or 'all'; not {}", excerpt(request["job"]));
  const auto job_id = static_cast<int64_t>(*number);
  std::erase_if(disputes, [&](const Dispute& each) { return each.run.job_id != job_id; });
  if (disputes.empty() || !request["submitted"].empty()) {
    for (const Entry& charge : charges_of_job(store, job_id)) {
      if (std::ranges::find(disputes, charge.run.key(), &Dispute::run) == disputes.end())
        disputes.push_back({charge.run.key(), Dispute::Kind::changed, charge.run.account});
    }
  }
  if (disputes.empty()) throw Error("the ledger has no run of job {}", job_id);
  std::vector<RunKey> runs;
  runs.reserve(disputes.size());
  for (const Dispute& each : disputes) runs.push_back(each.run);
  return {*std::ranges::find(disputes, choose_run(runs, request["submitted"]), &Dispute::run)};
}

/// Throws unless Slurm has a record with an end for every dispute.
std::vector<JobRun> records_of(slurm::Database& database, const std::vector<Dispute>& disputes) {
  database.require_all_jobs_visible();
  std::set<RunKey> wanted;
  std::vector<int64_t> ids;
  for (const Dispute& each : disputes) {
    wanted.insert(each.run);
    ids.push_back(each.run.job_id);
  }
  std::vector<JobRun> records = database.runs_of(ids);
  std::erase_if(records,
                [&](const JobRun& run) { return run.end == 0 || wanted.erase(run.key()) == 0; });
  if (wanted.empty()) return records;
  throw Error(
      "Slurm has no finished record of job {} to use. Settle it without --use-slurm, and refund it "
      "if it should be free",
      wanted.begin()->job_id);
}

}  // namespace

Table settle(const Call& call) {
  const std::string reason = reason_of(call.request);
  const std::string author = author_of(call);
  const bool uses_slurm = !call.request["use-slurm"].empty();
  Ledger& ledger = call.billing.ledger();
  std::vector<Dispute> disputes;
  ledger.write([&](Store& store) { disputes = disputes_named(store, call.request); });
  if (uses_slurm)
    post(ledger, *call.billing.settings(), records_of(*call.billing.slurm().connect(), disputes),
         OnLoss::correct);
  ledger.write([&](Store& store) {
    for (const Dispute& dispute : disputes)
      settle_dispute(store, dispute, ledger.time().now(), author, reason);
  });
  call.billing.publish_balances();
  return {.notes = {fmt::format(
              "Settled {}: {}.", counted(disputes.size(), "run"),
              uses_slurm ? "the ledger now follows Slurm's record" : "the ledger stays as it is")}};
}

}  // namespace steward::billing
