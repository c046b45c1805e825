// The entries that an administrator makes.
#include "core/os/unix_users.h"
#include "server/billing/commands/commands.h"
#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/entries.h"
#include "server/billing/times.h"
#include "slurm/client/database.h"

namespace steward::billing {
namespace {

constexpr size_t kLongestReason = 1000;
/// Far below what a sum can hold.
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

Entry entry_by_hand(const Asked& asked, Entry::Kind kind) {
  Entry entry;
  entry.kind = kind;
  entry.recorded = entry.run.end = unix_time();
  entry.run.uid = -1;
  entry.reason = reason_of(asked.request);
  entry.author = user_name_or_number(asked.caller.uid);
  return entry;
}

Table receipt(const Asked& asked, const Entry& entry) {
  const std::string what =
      fmt::format("{} of {} {} for account {}", name_of(entry.kind), entry.booked.text(2),
                  asked.office.settings()->currency, entry.run.account);
  asked.office.tell_controller();
  return {.notes = {fmt::format("Entered: {}.", what)}};
}

/// An entry cannot be taken back, so a typing mistake in the name is caught first.
Table enter_for_account(const Asked& asked, Entry::Kind kind) {
  Entry entry = entry_by_hand(asked, kind);
  entry.booked = amount_of(asked.request);
  entry.run.account = lowercase(asked.request["account"]);
  Ledger& ledger = asked.office.ledger();
  const bool is_in_ledger = Ledger::open_for_reading(asked.office.directory())
                                .integer("SELECT 1 FROM totals WHERE period = 0 AND account = ?",
                                         {entry.run.account}) != 0;
  if (!is_in_ledger) {
    slurm::Database database;
    const Strings known = database.accounts();
    if (!contains(known, entry.run.account)) {
      const auto meant = nearest(entry.run.account, {known.begin(), known.end()});
      throw Error("Slurm has no account {}{}", excerpt(entry.run.account),
                  meant ? fmt::format("; did you mean '{}'?", *meant) : "");
    }
    const AccountTree tree = database.account_tree();
    ledger.write([&](Sql& sql) { update_account_tree(sql, tree); });
  }
  ledger.write([&](Sql& sql) { append(sql, entry); });
  return receipt(asked, entry);
}

/// A requeue, a resize or a reused id gives one number several runs.
JobRun run_to_refund(Sql& sql, const Request& request) {
  const auto job_id = parse_number(request["job"]);
  if (!job_id) throw Error("a refund is for a job's own number, not {}", excerpt(request["job"]));
  std::vector<Entry> charges =
      select_entries(sql, "job_id = ? AND revision = 0", {static_cast<int64_t>(*job_id)});
  if (charges.empty()) throw Error("the ledger has no charge for job {}", *job_id);
  std::vector<UnixTime> times;
  times.reserve(charges.size());
  for (const Entry& charge : charges) times.push_back(charge.run.submit);
  const auto id = static_cast<int64_t>(*job_id);
  return standing_charge(sql, {.job_id = id, .submit = choose_run(id, times, request["submitted"])})
      .value()
      .run;
}

}  // namespace

std::string reason_of(const Request& request) {
  const std::string_view reason = trim(request["reason"]);
  if (reason.empty() || reason.size() > kLongestReason)
    throw Error("every entry needs a --reason, of at most {} bytes", kLongestReason);
  return std::string(reason);
}

Table grant(const Asked& asked) { return enter_for_account(asked, Entry::Kind::grant); }

Table adjust(const Asked& asked) { return enter_for_account(asked, Entry::Kind::adjustment); }

Table refund(const Asked& asked) {
  Entry entry = entry_by_hand(asked, Entry::Kind::refund);
  asked.office.ledger().write([&](Sql& sql) {
    entry.run = run_to_refund(sql, asked.request);
    const Money left{sql.integer("SELECT sum(amount) FROM entries WHERE job_id = ? AND submit = ?",
                                 {entry.run.job_id, entry.run.submit})};
    const Money amount = asked.request["amount"].empty() ? left : amount_of(asked.request);
    if (left <= Money()) throw Error("nothing is left to refund of that run");
    if (amount <= Money() || amount > left)
      throw Error("a refund for that run is above 0 and at most {}", left.text(2));
    entry.booked = -amount;
    entry.run.start = entry.run.suspended = 0;
    entry.run.end = entry.recorded;
    append(sql, entry);
  });
  return receipt(asked, entry);
}

}  // namespace steward::billing
