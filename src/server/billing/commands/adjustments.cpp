// The entries with which an administrator changes what an account owes.
#include "server/billing/commands/choose_run.h"
#include "server/billing/commands/manual_entries.h"

namespace steward::billing {
namespace {

constexpr size_t kMostRunsToRefund = 100'000;

bool has_filters(const Request& request) {
  return std::ranges::any_of(std::array{"state", "account", "user", "from", "to"},
                             [&](const char* name) { return !request[name].empty(); });
}

std::vector<Entry> charges_matching(Store& store, const Call& call) {
  EntryQuery query =
      entry_query_of(store, call, EntryQuery::Kinds::current_charges, kMostRunsToRefund + 1);
  if (!query.selection.cluster.empty() && query.selection.cluster != store.cluster())
    throw Error("refund the runs of cluster {} on that cluster", query.selection.cluster);
  query.selection.cluster = store.cluster();
  std::vector<Entry> charges = find_entries(store, query);
  if (charges.size() > kMostRunsToRefund)
    throw Error("more than the limit of {} runs match; give --from and --to", kMostRunsToRefund);
  return charges;
}

/// A requeue, a resize or a reused id gives one number several runs.
JobRun run_to_refund(Store& store, const Call& call) {
  std::vector<RunKey> runs;
  for (const Entry& charge : charges_matching(store, call)) runs.push_back(charge.run.key());
  if (runs.empty()) throw Error("the ledger has no charge for job {}", call.request["job"]);
  return current_charge(store, choose_run(runs, call.request["submitted"])).value().run;
}

Entry refund_of(Entry entry, JobRun run, Money amount) {
  entry.booked = -amount;
  entry.run = std::move(run);
  entry.run.start = entry.run.suspended = 0;
  entry.run.end = entry.recorded;
  return entry;
}

Entry refund_of_one_run(Store& store, const Call& call, const Entry& blank) {
  JobRun run = run_to_refund(store, call);
  const Money left = net_cost(store, run.key());
  const Money amount = call.request["amount"].empty() ? left : amount_of(call.request);
  if (left <= Money()) throw Error("nothing is left to refund of that run");
  if (amount <= Money() || amount > left)
    throw Error("a refund for that run must be above 0 and at most {}", left.text(2));
  return refund_of(blank, std::move(run), amount);
}

bool is_for_one_run(const Request& request) {
  const bool names_a_run = !request["submitted"].empty() || !request["amount"].empty();
  if (request["job"].empty() && names_a_run) throw Error("--amount and --submitted need a job");
  if (request["job"].empty() && !has_filters(request))
    throw Error("give a job, or choose runs with --state, --account, --user, --from or --to");
  return names_a_run || !has_filters(request);
}

std::vector<Entry> refunds_asked_for(Store& store, const Call& call, const Entry& blank) {
  if (is_for_one_run(call.request)) return {refund_of_one_run(store, call, blank)};
  std::vector<Entry> refunds;
  for (Entry& charge : charges_matching(store, call)) {
    const Money left = charge.booked > Money() ? net_cost(store, charge.run.key()) : Money();
    if (left > Money()) refunds.push_back(refund_of(blank, std::move(charge.run), left));
  }
  return refunds;
}

std::string receipt_for_refunds(const Call& call, const std::vector<Entry>& refunds) {
  Money sum;
  for (const Entry& each : refunds) sum += each.booked;
  return fmt::format("refund of {} {} for {}", sum.text(2), call.billing.settings()->currency,
                     counted(refunds.size(), "run"));
}

Table preview_of_refunds(const Call& call, const std::vector<Entry>& refunds) {
  Table table{.columns = {{"job"}, {"submit"}, {"user"}, {"account"}, {"state"}, number("amount")},
              .notes = {fmt::format("Would enter: {}.", receipt_for_refunds(call, refunds))}};
  for (const Entry& each : refunds) {
    const JobRun& run = each.run;
    table.rows.push_back({job_label(run), exact_time_text(run.submit), run.user, run.account,
                          run.state, each.booked.text(2)});
  }
  return table;
}

}  // namespace

Table adjust(const Call& call) {
  Entry entry = manual_entry(call, call.request, Entry::Kind::adjustment);
  entry.booked = amount_of(call.request);
  entry.run.account = lowercase(call.request["account"]);
  require_account(call.billing, entry.run.account);
  Table table = enter_once(call, [&](Store&) { return entry; });
  if (entry.booked > Money())
    table.notes.emplace_back("The account pays this amount. A negative amount gives money back.");
  return table;
}

Table refund(const Call& call) {
  const Entry blank = manual_entry(call, call.request, Entry::Kind::refund);
  if (!call.request["dry-run"].empty())
    return preview_of_refunds(call, refunds_asked_for(*call.billing.reader(), call, blank));
  if (is_for_one_run(call.request))
    return enter_once(call, [&](Store& store) { return refund_of_one_run(store, call, blank); });
  return carry_out_once(call, [&](Store& store) {
    const std::vector<Entry> refunds = refunds_asked_for(store, call, blank);
    if (refunds.empty()) throw Error("no such run has anything left to refund");
    append(store, refunds);
    return receipt_for_refunds(call, refunds);
  });
}

}  // namespace steward::billing
