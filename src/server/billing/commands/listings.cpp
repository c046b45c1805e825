// Single entries, a page at a time.
#include "server/billing/commands/selection.h"
#include "server/billing/ledger/entries.h"

namespace steward::billing {
namespace {

constexpr size_t kEntriesOnAPage = 2000;

cli::Column detail(std::string name, bool is_number = false) {
  return {.name = std::move(name), .is_number = is_number, .is_detail = true};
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

std::string note_on(Sql& sql, const Entry& entry) {
  const JobRun& run = entry.run;
  Strings notes;
  if (entry.kind != Entry::Kind::charge) {
    notes.push_back(fmt::format("{}: {}", name_of(entry.kind), entry.reason));
  } else if (run.start == 0) {
    Sql::Rows row = sql.query("SELECT reason FROM cancellations WHERE job_id = ? AND submit = ?",
                              {run.job_id, run.submit});
    if (row.next()) notes.push_back(row.text(0));
  } else if (entry.terms.is_assumed) {
    notes.emplace_back("factor assumed");
  }
  if (run.has_no_billing()) notes.emplace_back("free, as Slurm recorded a billing of 0");
  return join(notes, "; ");
}

}  // namespace

Table list_jobs(const Asked& asked) {
  Sql sql = Ledger::open_for_reading(asked.office.directory());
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
  Filter filter = filter_for(sql, asked);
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
                          exact_time_text(run.submit),
                          time_if_any(run.start),
                          exact_time_text(run.end),
                          to_string(sign * run.billed_seconds()),
                          to_string(sign * run.suspended),
                          to_string(run.cpus),
                          run.gpus_unknown != 0 ? "" : to_string(run.gpus),
                          to_string(run.billing),
                          entry.terms.factor.text(),
                          entry.terms.price.text(),
                          entry.booked.text(2),
                          currency,
                          note_on(sql, entry)});
  }
  return table;
}

Table list_costs(const Asked& asked) {
  constexpr size_t kRunsOnAPage = 20'000;
  const auto given = [&](std::string_view name) {
    return static_cast<int64_t>(parse_number(asked.request[name]).value_or(0));
  };
  Sql sql = Ledger::open_for_reading(asked.office.directory());
  Table table{.columns = {number("job_id"), number("submit"), number("amount"), {"currency"}}};
  const std::vector<int64_t> after = asked.request.place(2);
  Filter filter = filter_for(sql, asked);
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
  Sql sql = Ledger::open_for_reading(asked.office.directory());
  Table table{.columns = {number("entry"),
                          {"recorded"},
                          {"kind"},
                          {"account"},
                          {"job"},
                          number("amount"),
                          {"currency"},
                          {"author"},
                          {"reason"}}};
  Filter filter = filter_for(sql, asked);
  filter.add("kind <> 'charge'", {});
  const std::string currency = currency_of(sql);
  for (const Entry& entry : page_of_entries(sql, asked, filter, table)) {
    table.rows.push_back({std::to_string(entry.id), exact_time_text(entry.recorded),
                          std::string(name_of(entry.kind)), entry.run.account, job_label(entry.run),
                          entry.booked.text(2), currency, entry.author, entry.reason});
  }
  return table;
}

}  // namespace steward::billing
