// The entries that an administrator makes.
#include "server/billing/commands/common.h"
#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/entries.h"

namespace steward::billing {
namespace {

/// Far below the largest sum that the ledger can hold.
constexpr Money kLargestAmount{100'000'000'000'000'000};

Money amount_of(const Request& request) {
  const auto amount = Money::parse(request["amount"]);
  if (!amount || *amount > kLargestAmount || *amount < -kLargestAmount) {
    throw Error(
        "an amount is a number such as 1500 or 12.50, up to {} and with at most 6 decimal "
        "places, not {}",
        kLargestAmount.text(), excerpt(request["amount"]));
  }
  return *amount;
}

Entry manual_entry(const Call& call, Entry::Kind kind) {
  Entry entry;
  entry.kind = kind;
  entry.recorded = entry.run.end = call.billing.time().now();
  entry.run.uid = -1;
  entry.run.cluster = call.billing.ledger().labels().cluster;
  entry.reason = reason_of(call.request);
  entry.author = author_of(call);
  return entry;
}

Table receipt(const Call& call, const Entry& entry) {
  const std::string what =
      fmt::format("{} of {} {} for account {}", name_of(entry.kind), entry.booked.text(2),
                  call.billing.settings()->currency, entry.run.account);
  call.billing.publish_balances();
  return {.notes = {fmt::format("Entered: {}.", what)}};
}

/// An entry cannot be removed, so the account's name is checked first.
Table enter_for_account(const Call& call, Entry::Kind kind) {
  Entry entry = manual_entry(call, kind);
  entry.booked = amount_of(call.request);
  entry.run.account = lowercase(call.request["account"]);
  Ledger& ledger = call.billing.ledger();
  if (Sqlite reader = call.billing.reader(); !has_entries_for(reader, entry.run.account)) {
    const std::unique_ptr<slurm::Database> database = call.billing.slurm().connect();
    const Strings known = database->accounts();
    if (!contains(known, entry.run.account)) {
      const auto meant = nearest(entry.run.account, {known.begin(), known.end()});
      throw Error("Slurm has no account {}{}", excerpt(entry.run.account),
                  meant ? fmt::format("; did you mean '{}'?", *meant) : "");
    }
    const AccountTree tree = database->account_tree();
    ledger.write([&](Store& store) { update_account_tree(store, tree); });
  }
  ledger.write([&](Store& store) { append(store, entry); });
  return receipt(call, entry);
}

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

Table grant(const Call& call) { return enter_for_account(call, Entry::Kind::grant); }

Table adjust(const Call& call) { return enter_for_account(call, Entry::Kind::adjustment); }

Table refund(const Call& call) {
  Entry entry = manual_entry(call, Entry::Kind::refund);
  call.billing.ledger().write([&](Store& store) {
    entry.run = run_to_refund(store, call.request);
    const Money left = net_cost(store, entry.run.key());
    const Money amount = call.request["amount"].empty() ? left : amount_of(call.request);
    if (left <= Money()) throw Error("nothing is left to refund of that run");
    if (amount <= Money() || amount > left)
      throw Error("a refund for that run must be above 0 and at most {}", left.text(2));
    entry.booked = -amount;
    entry.run.start = entry.run.suspended = 0;
    entry.run.end = entry.recorded;
    append(store, entry);
  });
  return receipt(call, entry);
}

}  // namespace steward::billing
