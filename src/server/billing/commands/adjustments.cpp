// The entries with which an administrator changes what an account owes.
#include "server/billing/commands/manual_entries.h"

namespace steward::billing {
namespace {

/// A requeue, a resize or a reused id gives one number several runs.
JobRun run_to_refund(Store& store, const Request& request) {
  const auto job_id = parse_number(request["job"]);
  if (!job_id) throw Error("a refund needs a job's own number, not {}", excerpt(request["job"]));
  const std::vector<Entry> charges = charges_of_job(store, static_cast<int64_t>(*job_id));
  if (charges.empty()) throw Error("the ledger has no charge for job {}", *job_id);
  std::vector<RunKey> runs;
  runs.reserve(charges.size());
  for (const Entry& charge : charges) runs.push_back(charge.run.key());
  return current_charge(store, choose_run(runs, request["submitted"])).value().run;
}

}  // namespace

Table adjust(const Call& call) {
  Entry entry = manual_entry(call, call.request, Entry::Kind::adjustment);
  entry.booked = amount_of(call.request);
  entry.run.account = lowercase(call.request["account"]);
  require_account(call.billing, entry.run.account);
  return enter_once(call, [&](Store&) { return entry; });
}

Table refund(const Call& call) {
  Entry entry = manual_entry(call, call.request, Entry::Kind::refund);
  return enter_once(call, [&](Store& store) {
    entry.run = run_to_refund(store, call.request);
    const Money left = net_cost(store, entry.run.key());
    const Money amount = call.request["amount"].empty() ? left : amount_of(call.request);
    if (left <= Money()) throw Error("nothing is left to refund of that run");
    if (amount <= Money() || amount > left)
      throw Error("a refund for that run must be above 0 and at most {}", left.text(2));
    entry.booked = -amount;
    entry.run.start = entry.run.suspended = 0;
    entry.run.end = entry.recorded;
    return entry;
  });
}

}  // namespace steward::billing
