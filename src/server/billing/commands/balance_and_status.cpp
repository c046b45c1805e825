// How things stand now.
#include <set>

#include "server/billing/commands/selection.h"
#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/entries.h"
#include "server/notify/outbox.h"

namespace steward::billing {
namespace {

/// The accounts, and those above them, whose grants limit them too.
std::set<std::string> with_ancestors(const AccountTree& tree, const Strings& accounts) {
  std::set<std::string> all;
  for (const std::string& account : accounts) {
    for (std::string& name : tree.lineage_of(account)) all.insert(std::move(name));
  }
  return all;
}

std::string with_age(UnixTime time) {
  const auto seconds = static_cast<uint64_t>(std::max<UnixTime>(unix_time() - time, 0));
  const bool in_minutes = seconds >= 120;
  return fmt::format("{} ({} ago)", exact_time_text(time),
                     in_minutes ? counted(seconds / 60, "minute") : counted(seconds, "second"));
}

void add_cancellations(Sql& sql, const Caller& caller, Table& table) {
  constexpr int64_t kSecondsShown = 7 * 24 * 3600;
  Sql::Rows rows = sql.query(
      "SELECT job_id, max(time), reason FROM cancellations WHERE uid = ? AND time > ? GROUP BY "
      "job_id ORDER BY 2 DESC LIMIT 10",
      {int64_t{caller.uid}, unix_time() - kSecondsShown});
  while (rows.next()) {
    table.notes.push_back(fmt::format("Your scrontab job {}, at {}: {}", rows.integer(0),
                                      time_text(rows.integer(1)), rows.text(2)));
  }
}

}  // namespace

Table list_balances(const Asked& asked) {
  Sql sql = Ledger::open_for_reading(asked.office.directory());
  const auto forecast = asked.office.forecast();
  AccountTree tree;
  Balances all;
  UnixTime followed = 0;
  sql.transaction([&] {
    tree = read_account_tree(sql);
    all = balances(sql, tree, forecast->claims, 0);
    followed = read_mark(sql, Mark::followed);
  });
  Table table{.columns = {{"account"},
                          number("granted"),
                          number("charged"),
                          number("running"),
                          number("queued"),
                          number("available"),
                          {"currency"}}};
  const Caller& caller = asked.caller;
  const std::string wanted = lowercase(asked.request["account"]);
  const std::set<std::string> asked_for = with_ancestors(tree, tree.subtrees_of({wanted}));
  const Strings coordinated = tree.subtrees_of(caller.coordinates);
  std::set<std::string> visible = with_ancestors(tree, caller.accounts);
  visible.merge(with_ancestors(tree, coordinated));
  size_t unbounded_jobs = 0;
  bool is_nested = false;
  for (const auto& [account, balance] : all) {
    if ((!wanted.empty() && !asked_for.contains(account)) ||
        !(caller.sees_all || visible.contains(account)))
      continue;
    const bool sees_all = caller.sees_all || contains(coordinated, account);
    const auto shown = [&](Money amount) { return sees_all ? amount.text(2) : ""; };
    table.rows.push_back({account, shown(balance.granted), shown(balance.charged),
                          shown(balance.running), shown(balance.queued),
                          balance.available().text(2), currency_of(sql)});
    unbounded_jobs += sees_all ? balance.unbounded_jobs : 0;
    is_nested |= balances_over(all, tree, account).size() > 1;
  }
  if (table.rows.empty()) {
    table.notes.emplace_back(
        "No such account that you may see has had a grant, so none has a balance.");
    return table;
  }
  table.notes.push_back(
      followed == 0 ? "stewardd has not read Slurm's accounting yet."
                    : fmt::format("Charges are as of {}, and include those of sub-accounts.",
                                  with_age(followed)));
  table.notes.push_back(
      forecast->time == 0
          ? "The queue has not been read yet, so running and queued jobs are left out."
          : fmt::format("Running and queued jobs count with the most that they may cost, as of {}.",
                        with_age(forecast->time)));
  if (is_nested)
    table.notes.emplace_back(
        "A job must fit the balance of its account, and of each account above it.");
  if (unbounded_jobs > 0)
    table.notes.push_back(fmt::format(
        "Jobs with no time limit ({}) count with what they have used.", unbounded_jobs));
  add_cancellations(sql, caller, table);
  table.notes.emplace_back(
      "This is Steward's balance, which never decays. Slurm's own limits, such as "
      "GrpTRESMins, are another thing: see sshare.");
  return table;
}

Table status(const Asked& asked) {
  Sql sql = Ledger::open_for_reading(asked.office.directory());
  Strings troubles = asked.office.troubles();
  if (const int64_t disputes = sql.integer("SELECT count(*) FROM disputes WHERE settled = 0")) {
    troubles.push_back(
        fmt::format("Slurm's accounting has lost something of {}; 'steward bill reconcile' shows "
                    "what to settle",
                    counted(static_cast<uint64_t>(disputes), "run")));
  }
  return {.columns = {{"followed_until"},
                      number("runs"),
                      number("running"),
                      number("outbox"),
                      {"trouble"}},
          .rows = {{time_if_any(read_mark(sql, Mark::followed)),
                    std::to_string(sql.integer("SELECT sum(runs) FROM totals WHERE period = 0")),
                    std::to_string(sql.integer("SELECT count(*) FROM open_runs")),
                    std::to_string(outbox_size(sql)), join(troubles, "; ")}}};
}

}  // namespace steward::billing
