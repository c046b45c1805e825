// An administrator's decision on a run of which the ledger and Slurm disagree.
#include <set>

#include "core/os/unix_users.h"
#include "server/billing/commands/commands.h"
#include "server/billing/ledger/disputes.h"
#include "server/billing/ledger/entries.h"
#include "server/billing/posting.h"
#include "server/billing/times.h"
#include "slurm/client/database.h"

namespace steward::billing {
namespace {

/// A run that only `reconcile` has found has no dispute yet, and can be settled all the same.
std::vector<Dispute> disputes_named(Sql& sql, const Request& request) {
  std::vector<Dispute> disputes = open_disputes(sql);
  if (request["job"] == "all") {
    if (disputes.empty()) throw Error("no run is waiting to be settled");
    return disputes;
  }
  const auto number = parse_number(request["job"]);
  if (!number)
    throw Error("settle takes a job's own number, or 'all'; not {}", excerpt(request["job"]));
  const auto job_id = static_cast<int64_t>(*number);
  std::erase_if(disputes, [&](const Dispute& each) { return each.job_id != job_id; });
  if (disputes.empty() || !request["submitted"].empty()) {
    for (const Entry& charge : select_entries(sql, "job_id = ? AND revision = 0", {job_id})) {
      if (std::ranges::find(disputes, charge.run.submit, &Dispute::submit) == disputes.end())
        disputes.push_back({job_id, charge.run.submit, Dispute::Kind::changed, charge.run.account});
    }
  }
  if (disputes.empty()) throw Error("the ledger has no run of job {}", job_id);
  std::vector<UnixTime> times;
  times.reserve(disputes.size());
  for (const Dispute& each : disputes) times.push_back(each.submit);
  return {*std::ranges::find(disputes, choose_run(job_id, times, request["submitted"]),
                             &Dispute::submit)};
}

/// Throws unless every one of them has a record with an end.
std::vector<JobRun> records_of(const std::vector<Dispute>& disputes) {
  slurm::Database database;
  database.require_all_jobs_visible();
  std::set<std::pair<int64_t, UnixTime>> wanted;
  std::vector<int64_t> ids;
  for (const Dispute& each : disputes) {
    wanted.emplace(each.job_id, each.submit);
    ids.push_back(each.job_id);
  }
  std::vector<JobRun> records = database.runs_of(ids);
  std::erase_if(records, [&](const JobRun& run) {
    return run.end == 0 || wanted.erase({run.job_id, run.submit}) == 0;
  });
  if (wanted.empty()) return records;
  throw Error(
      "Slurm has no finished record of job {} to use. Settle it without --use-slurm, and refund it "
      "if it should be free",
      wanted.begin()->first);
}

}  // namespace

Table settle(const Asked& asked) {
  const std::string reason = reason_of(asked.request);
  const std::string author = user_name_or_number(asked.caller.uid);
  const bool uses_slurm = !asked.request["use-slurm"].empty();
  Ledger& ledger = asked.office.ledger();
  std::vector<Dispute> disputes;
  ledger.write([&](Sql& sql) { disputes = disputes_named(sql, asked.request); });
  if (uses_slurm) post(ledger, *asked.office.settings(), records_of(disputes), OnLoss::correct);
  ledger.write([&](Sql& sql) {
    for (const Dispute& dispute : disputes) settle_dispute(sql, dispute, author, reason);
  });
  asked.office.tell_controller();
  return {.notes = {fmt::format(
              "Settled {}: {}.", counted(disputes.size(), "run"),
              uses_slurm ? "the ledger now follows Slurm's record" : "the ledger stays as it is")}};
}

}  // namespace steward::billing
