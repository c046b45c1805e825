// How things stand now.
#include "billing/entries.h"
#include "billing/outbox.h"
#include "billing/selection.h"

namespace steward::billing {

Table list_balances(const Asked& asked) {
  Sql sql = Ledger::open_for_reading(asked.office.folder());
  const auto forecast = asked.office.forecast();
  Balances all;
  sql.transaction([&] { all = balances(sql, forecast->claims, 0); });
  Table table{.columns = {{"account"},
                          number("granted"),
                          number("charged"),
                          number("running"),
                          number("queued"),
                          number("available"),
                          {"currency"}}};
  const Caller& caller = asked.caller;
  const std::string wanted = lowercase(asked.request["account"]);
  size_t unbounded_jobs = 0;
  for (const auto& [account, balance] : all) {
    const bool sees_all = caller.sees_all || contains(caller.coordinates, account);
    if ((!wanted.empty() && account != wanted) || !(sees_all || contains(caller.accounts, account)))
      continue;
    const auto shown = [&](Money amount) { return sees_all ? amount.text(2) : ""; };
    table.rows.push_back({account, shown(balance.granted), shown(balance.charged),
                          shown(balance.running), shown(balance.queued),
                          balance.available().text(2), currency_of(sql)});
    unbounded_jobs += sees_all ? balance.unbounded_jobs : 0;
  }
  if (table.rows.empty()) {
    table.notes.emplace_back(
        "No such account that you may see has had a grant, so none has a balance.");
    return table;
  }
  table.notes.push_back(
      forecast->time == 0
          ? "The queue has not been read yet, so running and queued jobs are left out."
          : fmt::format("Running and queued jobs count with the most that they may cost, as of {}.",
                        time_text(forecast->time)));
  if (unbounded_jobs > 0)
    table.notes.push_back(fmt::format(
        "Jobs with no time limit ({}) count with what they have used.", unbounded_jobs));
  table.notes.emplace_back(
      "This is Steward's balance, which never decays. Slurm's own limits, such as "
      "GrpTRESMins, are another thing: see sshare.");
  return table;
}

Table status(const Asked& asked) {
  Sql sql = Ledger::open_for_reading(asked.office.folder());
  return {.columns = {{"followed_until"},
                      number("runs"),
                      number("running"),
                      number("outbox"),
                      {"trouble"}},
          .rows = {{time_if_any(read_mark(sql, Mark::followed)),
                    std::to_string(sql.integer("SELECT sum(runs) FROM totals WHERE period = 0")),
                    std::to_string(sql.integer("SELECT count(*) FROM open_runs")),
                    std::to_string(outbox_size(sql)), join(asked.office.troubles(), "; ")}}};
}

}  // namespace steward::billing
