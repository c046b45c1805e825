// The commands that only read the ledger.
#include <array>

#include "billing/commands.h"
#include "billing/entries.h"
#include "billing/outbox.h"

namespace steward::billing {
namespace {

using terminal::Column;

constexpr size_t kEntriesOnAPage = 2000;
constexpr int64_t kSecondsUntilBehind = 15 * 60;

Column number(std::string name) { return {.name = std::move(name), .is_number = true}; }

Column detail(std::string name, bool is_number = false) {
  return {.name = std::move(name), .is_number = is_number, .is_detail = true};
}

struct Filter {
  std::string clauses = "true";
  Sql::Values values;

  void add(std::string_view clause, const Sql::Values& its_values) {
    clauses += fmt::format(" AND {}", clause);
    values.insert(values.end(), its_values.begin(), its_values.end());
  }
};

std::string places_for(size_t count) { return join(Strings(count, "?"), ", "); }

/// What was asked for, within what the caller may see. It suits both `totals` and `entries`.
Filter filter_for(const Asked& asked) {
  Filter filter;
  if (const std::string& account = asked.request["account"]; !account.empty())
    filter.add("account = ?", {lowercase(account)});
  if (const std::string& user = asked.request["user"]; !user.empty())
    filter.add("user = ? AND uid IN (SELECT uid FROM totals WHERE period = 0 AND user = ?)",
               {user, user});
  if (asked.caller.sees_all) return filter;
  const Strings& accounts = asked.caller.coordinates;
  Sql::Values values(accounts.begin(), accounts.end());
  values.emplace_back(int64_t{asked.caller.uid});
  filter.add(accounts.empty()
                 ? "uid = ?"
                 : fmt::format("(account IN ({}) OR uid = ?)", places_for(accounts.size())),
             values);
  return filter;
}

std::pair<Day, Day> days_of(const Request& request) {
  const Day first = request.day("from").value_or(Day{19700101});
  const Day last = request.day("to").value_or(Day{29991231});
  if (first > last) throw Error("--from {} lies after --to {}", first.text(), last.text());
  return {first, last};
}

/// The fewest rows of `totals` that cover the days: whole months, and single days at the edges.
std::string periods_for(Sql& sql, const Request& request, bool needs_months) {
  auto [first, last] = days_of(request);
  if (!needs_months && request["from"].empty() && request["to"].empty()) return "0";
  const auto month_of = [&](std::string_view query) {
    return Day{static_cast<int>(sql.integer(query) / 100 * 100 + 1)};
  };
  const Day oldest = month_of("SELECT min(period) FROM totals WHERE period > 0");
  if (oldest.number == 1) return "";
  first = std::max(first, oldest);
  last = std::min(last, month_of("SELECT max(period) FROM totals").last_of_month());
  Strings periods;
  for (Day day = first; day <= last; day = day.next()) {
    const bool is_whole_month = day.of_month() == 1 && day.last_of_month() <= last;
    periods.push_back(std::to_string(day.number - (is_whole_month ? 1 : 0)));
    if (is_whole_month) day = day.last_of_month();
  }
  return join(periods, ", ");
}

Strings groups_of(const Request& request) {
  constexpr std::array<std::string_view, 5> kKnown{"account", "user", "partition", "qos", "month"};
  Strings groups;
  for (const std::string_view name : split(request["by"], ",")) {
    if (!contains(kKnown, name))
      throw Error("--by takes {}, or several with commas; not {}", join(kKnown, ", "),
                  excerpt(name));
    if (!contains(groups, name)) groups.emplace_back(name);
  }
  return groups.empty() ? Strings{"account"} : groups;
}

/// Runs, three kinds of seconds, and money.
using Sums = std::array<int64_t, 5>;

Strings with_sums(Strings row, const Sums& sums, const std::string& currency) {
  const auto hours = [](int64_t seconds) { return decimal_text((seconds + 18) / 36, 2, 2); };
  row.insert(row.end(), {std::to_string(sums[0]), hours(sums[1]), hours(sums[2]), hours(sums[3]),
                         Money{sums[4]}.text(2), currency});
  return row;
}

/// Notes for the last page of an answer.
void add_caveats(Sql& sql, const Asked& asked, Table& table) {
  if (!asked.caller.sees_all) {
    table.notes.emplace_back(
        asked.caller.coordinates.empty()
            ? "These are your own charges only."
            : "These are your own charges, and those of accounts that you coordinate.");
  }
  const UnixTime followed = read_mark(sql, Mark::followed);
  if (followed == 0) {
    table.notes.emplace_back("stewardd has not read Slurm's accounting yet.");
  } else if (unix_time() - followed >
             kSecondsUntilBehind + asked.office.settings()->interval.count() / 1000) {
    table.notes.push_back(
        fmt::format("Runs that ended after {} may be missing.", time_text(followed)));
  }
}

std::vector<Entry> page_of_entries(Sql& sql, const Asked& asked, Filter filter, Table& table) {
  const auto [first, last] = days_of(asked.request);
  const std::vector<int64_t> after = asked.request.place(2);
  filter.add(R"("end" >= ? AND "end" < ? AND ("end", id) > (?, ?))",
             {std::max(first.start(), after[0]), last.next().start(), after[0], after[1]});
  std::vector<Entry> entries = select_entries(
      sql, fmt::format(R"({} ORDER BY "end", id LIMIT {})", filter.clauses, kEntriesOnAPage),
      filter.values);
  if (entries.size() == kEntriesOnAPage) {
    table.next = fmt::format("{} {}", entries.back().run.end, entries.back().id);
  } else {
    add_caveats(sql, asked, table);
  }
  return entries;
}

std::string time_if_any(UnixTime time) { return time == 0 ? "" : time_text(time); }

}  // namespace

Table statement(const Asked& asked) {
  Sql sql = Ledger::open_for_reading(asked.office.folder());
  const Strings groups = groups_of(asked.request);
  Table table;
  Strings keys;
  for (const std::string& group : groups) {
    table.columns.push_back({group});
    keys.push_back(group == "month" ? "printf('%d-%02d', period / 10000, period / 100 % 100)"
                                    : group);
  }
  table.columns.insert(table.columns.end(), {number("runs"),
                                             number("billing_hours"),
                                             number("cpu_hours"),
                                             number("gpu_hours"),
                                             number("amount"),
                                             {"currency"}});

  const Filter filter = filter_for(asked);
  const std::string currency = currency_of(sql);
  Sql::Rows rows = sql.query(
      fmt::format("SELECT sum(runs), sum(billing_seconds), sum(cpu_seconds), sum(gpu_seconds), "
                  "sum(charged), {0} FROM totals WHERE period IN ({1}) AND {2} GROUP BY {0} "
                  "HAVING sum(runs) <> 0 OR sum(charged) <> 0 ORDER BY {0}",
                  join(keys, ", "), periods_for(sql, asked.request, contains(groups, "month")),
                  filter.clauses),
      filter.values);
  Sums total{};
  while (rows.next()) {
    Sums sums{};
    int column = 0;
    for (; std::cmp_less(column, sums.size()); ++column)
      total[column] += sums[column] = rows.integer(column);
    Strings names(groups.size());
    for (std::string& name : names) name = rows.text(column++);
    table.rows.push_back(with_sums(std::move(names), sums, currency));
  }
  Strings label(groups.size());
  label[0] = "Total";
  if (table.rows.size() > 1) table.totals = with_sums(std::move(label), total, currency);
  if (table.rows.empty()) table.notes.emplace_back("There are no such charges.");
  add_caveats(sql, asked, table);
  return table;
}

Table list_jobs(const Asked& asked) {
  Sql sql = Ledger::open_for_reading(asked.office.folder());
  Table table{.columns = {detail("entry", true),
                          {"job"},
                          detail("job_id", true),
                          detail("kind"),
                          {"user"},
                          {"account"},
                          {"partition"},
                          detail("qos"),
                          detail("name"),
                          {"state"},
                          detail("submit"),
                          detail("start"),
                          {"end"},
                          number("seconds"),
                          detail("suspended", true),
                          detail("cpus", true),
                          detail("gpus", true),
                          number("billing"),
                          number("factor"),
                          number("price"),
                          number("amount"),
                          detail("currency"),
                          {"note"}}};
  Filter filter = filter_for(asked);
  filter.add("kind NOT IN ('grant', 'adjustment')", {});
  if (const std::string& job = asked.request["job"]; !job.empty()) {
    const auto id = parse_number(job);
    if (!id) throw Error("--job is a job's own number, not {}", excerpt(job));
    filter.add("job_id = ?", {static_cast<int64_t>(*id)});
  }
  const std::string currency = currency_of(sql);
  for (const Entry& entry : page_of_entries(sql, asked, filter, table)) {
    using std::to_string;
    const JobRun& run = entry.run;
    std::string note = entry.terms.is_assumed && run.start != 0 ? "factor assumed" : "";
    if (entry.kind != Entry::Kind::charge)
      note = fmt::format("{}: {}", name_of(entry.kind), entry.reason);
    const int64_t sign = entry.kind == Entry::Kind::reversal ? -1 : 1;
    table.rows.push_back({to_string(entry.id),
                          job_label(run),
                          to_string(run.job_id),
                          std::string(name_of(entry.kind)),
                          run.user,
                          run.account,
                          run.partition,
                          run.qos,
                          run.name,
                          run.state,
                          time_text(run.submit),
                          time_if_any(run.start),
                          time_text(run.end),
                          to_string(sign * run.billed_seconds()),
                          to_string(sign * run.suspended),
                          to_string(run.cpus),
                          to_string(run.gpus),
                          to_string(run.billing),
                          entry.terms.factor.text(),
                          entry.terms.price.text(),
                          entry.booked.text(2),
                          currency,
                          note});
  }
  return table;
}

Table list_costs(const Asked& asked) {
  constexpr size_t kRunsOnAPage = 20'000;
  const auto given = [&](std::string_view name) {
    return static_cast<int64_t>(parse_number(asked.request[name]).value_or(0));
  };
  Sql sql = Ledger::open_for_reading(asked.office.folder());
  Table table{.columns = {number("job_id"), number("submit"), number("amount"), {"currency"}}};
  const std::vector<int64_t> after = asked.request.place(2);
  Filter filter = filter_for(asked);
  filter.add("uid = ? AND submit >= ? AND job_id BETWEEN ? AND ? AND (job_id, submit) > (?, ?)",
             {given("uid"), given("since"), std::max({given("first"), after[0], int64_t{1}}),
              given("last"), after[0], after[1]});
  const std::string currency = currency_of(sql);
  Sql::Rows rows = sql.query(
      fmt::format("SELECT job_id, submit, sum(amount) FROM entries INDEXED BY entries_once "
                  "WHERE {} GROUP BY 1, 2 ORDER BY 1, 2 LIMIT {}",
                  filter.clauses, kRunsOnAPage),
      filter.values);
  while (rows.next()) {
    table.rows.push_back({std::to_string(rows.integer(0)), std::to_string(rows.integer(1)),
                          Money{rows.integer(2)}.text(2), currency});
  }
  if (table.rows.size() == kRunsOnAPage)
    table.next = table.rows.back()[0] + ' ' + table.rows.back()[1];
  return table;
}

Table list_entries(const Asked& asked) {
  Sql sql = Ledger::open_for_reading(asked.office.folder());
  Table table{.columns = {number("entry"),
                          {"recorded"},
                          {"kind"},
                          {"account"},
                          {"job"},
                          number("amount"),
                          {"currency"},
                          {"author"},
                          {"reason"}}};
  Filter filter = filter_for(asked);
  filter.add("kind <> 'charge'", {});
  const std::string currency = currency_of(sql);
  for (const Entry& entry : page_of_entries(sql, asked, filter, table)) {
    table.rows.push_back({std::to_string(entry.id), time_text(entry.recorded),
                          std::string(name_of(entry.kind)), entry.run.account, job_label(entry.run),
                          entry.booked.text(2), currency, entry.author, entry.reason});
  }
  return table;
}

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
