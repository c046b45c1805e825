#include "server/billing/ledger/entries.h"

#include <array>

#include "server/billing/ledger/clusters.h"
#include "server/billing/ledger/filter.h"
#include "server/billing/ledger/totals.h"

namespace steward::billing {
namespace {

constexpr std::array<std::string_view, 6> kKindNames{"charge", "reversal",   "correction",
                                                     "refund", "adjustment", "grant"};

template <class Value>
struct RunField {
  std::string_view column;
  Value JobRun::* member;
  bool affects_bill = false;
};

constexpr auto kNumbers = std::to_array<RunField<int64_t>>({
    {"job_id", &JobRun::job_id},
    {"submit", &JobRun::submit},
    {"start", &JobRun::start, true},
    {"end", &JobRun::end, true},
    {"suspended", &JobRun::suspended, true},
    {"uid", &JobRun::uid, true},
    {"priority", &JobRun::priority},
    {"array_job_id", &JobRun::array_job_id},
    {"array_task_id", &JobRun::array_task_id},
    {"het_job_id", &JobRun::het_job_id},
    {"het_job_offset", &JobRun::het_job_offset},
    {"billing", &JobRun::billing, true},
    {"cpus", &JobRun::cpus, true},
    {"memory", &JobRun::memory},
    {"gpus", &JobRun::gpus, true},
    {"nodes", &JobRun::nodes},
    {"gpus_unknown", &JobRun::gpus_unknown},
});

// Users and QOS can be renamed, and Slurm then shows the new name for old jobs too.
constexpr auto kTexts = std::to_array<RunField<std::string>>({
    {"user", &JobRun::user},
    {"account", &JobRun::account, true},
    {"partition", &JobRun::partition, true},
    {"qos", &JobRun::qos},
    {"name", &JobRun::name},
    {"state", &JobRun::state},
    {"cluster", &JobRun::cluster},
});

const std::string& columns() {
  static const std::string kList = [] {
    std::string list = "kind, revision, recorded, amount, reason, author, factor, assumed, price";
    for (const auto& field : kNumbers) list += fmt::format(", \"{}\"", field.column);
    for (const auto& field : kTexts) list += fmt::format(", \"{}\"", field.column);
    return list + ", valid_from, valid_until, renewal_months";
  }();
  return kList;
}

Entry read_entry(const Store::Cursor& row) {
  Entry entry;
  entry.id = row.integer(0);
  const auto* kind = std::ranges::find(kKindNames, row.text(1));
  if (kind == kKindNames.end()) throw Error("entry {} of the ledger has an unknown kind", entry.id);
  entry.kind = static_cast<Entry::Kind>(kind - kKindNames.begin());
  if (entry.kind <= Entry::Kind::correction) entry.revision = row.integer(2);
  entry.recorded = row.integer(3);
  entry.booked = {row.integer(4)};
  entry.reason = row.text(5);
  entry.author = row.text(6);
  entry.terms = {{row.integer(7)}, row.integer(8) != 0, {row.integer(9)}};
  int column = 10;
  for (const auto& field : kNumbers) entry.run.*field.member = row.integer(column++);
  for (const auto& field : kTexts) entry.run.*field.member = row.text(column++);
  const auto next = [&] { return static_cast<int>(row.integer(column++)); };
  if (const Day from{next()}; from.number != 0) entry.validity = {from, {next()}, next()};
  return entry;
}

Store::Values row_of(const Entry& entry) {
  Store::Values values{entry.run.billed_seconds(),
                       Day::of(entry.run.end).number,
                       std::string(name_of(entry.kind)),
                       entry.revision ? Store::Value(*entry.revision) : Store::Value(),
                       entry.recorded,
                       entry.booked.units,
                       entry.reason,
                       entry.author,
                       entry.terms.factor.units,
                       entry.terms.is_assumed ? 1 : 0,
                       entry.terms.price.units};
  for (const auto& field : kNumbers) values.emplace_back(entry.run.*field.member);
  for (const auto& field : kTexts) values.emplace_back(entry.run.*field.member);
  const auto [from, until, months] = entry.validity;
  for (const int64_t number : {from.number, until.number, months})
    values.push_back(entry.validity == Validity() ? Store::Value() : number);
  return values;
}

/// `clauses` follow WHERE.
std::vector<Entry> select_entries(Store& store, std::string_view clauses,
                                  const Store::Values& values) {
  std::vector<Entry> entries;
  Store::Rows rows =
      store.query(fmt::format("SELECT id, {} FROM entries WHERE {}", columns(), clauses), values);
  while (rows->next()) entries.push_back(read_entry(*rows));
  return entries;
}

std::string_view clause_for(EntryQuery::Kinds kinds) {
  if (kinds == EntryQuery::Kinds::of_runs) return "kind NOT IN ('grant', 'adjustment')";
  if (kinds == EntryQuery::Kinds::all_but_charges) return "kind <> 'charge'";
  return R"(revision = (SELECT max(revision) FROM entries AS other
      WHERE (other.job_id, other.submit, other.cluster) = (entries.job_id, entries.submit, entries.cluster)))";
}

}  // namespace

std::string_view name_of(Entry::Kind kind) { return kKindNames[static_cast<size_t>(kind)]; }

void append(Store& store, std::span<const Entry> entries) {
  static const std::string kInsert =
      fmt::format("INSERT INTO entries (seconds, day, {}) VALUES {{}}", columns());
  std::vector<Store::Values> rows;
  for (const Entry& entry : entries) {
    rows.push_back(row_of(entry));
    if (rows.size() == Store::kRowsAtOnce) store.run_for_rows(kInsert, {}, std::exchange(rows, {}));
  }
  store.run_for_rows(kInsert, {}, rows);
  add_to_totals(store, entries);
}

std::vector<Entry> all_grants(Store& store) {
  return select_entries(store, "kind = 'grant' ORDER BY id", {});
}

std::optional<Entry> current_charge(Store& store, const RunKey& run) {
  std::map<RunKey, Entry> found = current_charges(store, {run});
  return found.empty() ? std::nullopt : std::optional(std::move(found.begin()->second));
}

std::map<RunKey, Entry> current_charges(Store& store, const std::set<RunKey>& runs) {
  static const std::string kQuery =
      fmt::format("SELECT id, {} FROM entries WHERE revision >= 0 AND job_id IN ({{}})", columns());
  std::map<RunKey, Entry> charges;
  store.run_for_rows(kQuery, {}, job_ids_of(runs), [&](const Store::Cursor& row) {
    Entry entry = read_entry(row);
    if (!runs.contains(entry.run.key())) return;
    Entry& latest = charges[entry.run.key()];
    if (entry.revision > latest.revision) latest = std::move(entry);
  });
  return charges;
}

std::set<RunKey> charged_among(Store& store, const std::set<RunKey>& runs) {
  std::set<RunKey> charged;
  store.run_for_rows("SELECT job_id, submit, cluster FROM entries WHERE job_id IN ({})", {},
                     job_ids_of(runs), [&](const Store::Cursor& row) {
                       if (runs.contains(key_in(row))) charged.insert(key_in(row));
                     });
  return charged;
}

std::vector<Entry> charges_of_job(Store& store, int64_t job_id) {
  return select_entries(store, "job_id = ? AND cluster = ? AND revision = 0 ORDER BY submit",
                        {job_id, store.cluster()});
}

std::set<RunKey> runs_ended_between(Store& store, UnixTime first, UnixTime last) {
  const Store::Rows rows = store.query(
      R"(SELECT job_id, submit, cluster FROM entries AS this
         WHERE "end" BETWEEN ? AND ? AND cluster = ? AND revision = (
           SELECT max(revision) FROM entries
           WHERE (job_id, submit, cluster) = (this.job_id, this.submit, this.cluster)))",
      {first, last, store.cluster()});
  std::set<RunKey> runs;
  while (rows->next()) runs.insert(key_in(*rows));
  return runs;
}

UnixTime oldest_entry_time(Store& store) {
  return store.integer(R"(SELECT "end" FROM entries WHERE cluster = ? ORDER BY 1 LIMIT 1)",
                       {store.cluster()});
}

Money net_cost(Store& store, const RunKey& run) {
  return {
      store.integer("SELECT sum(amount) FROM entries WHERE (job_id, submit, cluster) = (?, ?, ?)",
                    values_of(run))};
}

std::map<RunKey, Money> net_costs(Store& store, const std::set<RunKey>& runs) {
  std::map<RunKey, Money> costs;
  store.run_for_rows("SELECT job_id, submit, cluster, amount FROM entries WHERE job_id IN ({})", {},
                     job_ids_of(runs), [&](const Store::Cursor& row) {
                       if (runs.contains(key_in(row))) costs[key_in(row)] += {row.integer(3)};
                     });
  return costs;
}

Money refunded(Store& store, const RunKey& run) {
  return {
      -store.integer("SELECT sum(amount) FROM entries WHERE kind = 'refund' AND (job_id, submit, "
                     "cluster) = (?, ?, ?)",
                     values_of(run))};
}

std::vector<Entry> find_entries(Store& store, const EntryQuery& query) {
  Filter filter = Filter::of(store, query.selection);
  filter.add(clause_for(query.kinds), {});
  if (!query.states.empty())
    filter.add(fmt::format("state IN ({})", join(Strings(query.states.size(), "?"), ", ")),
               Store::Values(query.states.begin(), query.states.end()));
  if (query.job_id) filter.add("job_id = ?", {*query.job_id});
  const auto [end, id] = query.after;
  filter.add(R"("end" >= ? AND "end" < ? AND ("end", id) > (?, ?))",
             {std::max(query.selection.first_day().start(), end),
              query.selection.last_day().next().start(), end, id});
  return select_entries(
      store, fmt::format(R"({} ORDER BY "end", id LIMIT {})", filter.clauses, query.limit),
      filter.values);
}

RunCosts find_costs(Store& store, const server::Visibility& visibility, const CostQuery& query) {
  Filter filter = Filter::of(store, {visibility});
  const auto [job_id, submit] = query.after;
  filter.add("uid = ? AND submit >= ? AND job_id BETWEEN ? AND ? AND (job_id, submit) > (?, ?)",
             {int64_t{query.uid}, query.since, std::max({query.first_id, job_id, int64_t{1}}),
              query.last_id, job_id, submit});
  const std::string cluster = query.cluster.empty() ? store.cluster() : query.cluster;
  if (!contains(cluster_names(store), cluster))
    throw Error("the ledger has no cluster {}", excerpt(cluster));
  filter.add("cluster = ?", {cluster});
  // SQLite has no statistics, and would read all of the user's entries.
  const bool needs_hint = store.engine() == Store::Engine::sqlite;
  const Store::Rows rows =
      store.query(fmt::format("SELECT job_id, submit, sum(amount) FROM entries {} "
                              "WHERE {} GROUP BY 1, 2 ORDER BY 1, 2 LIMIT {}",
                              needs_hint ? "INDEXED BY entries_once" : "", filter.clauses,
                              CostQuery::kRunsOnAPage),
                  filter.values);
  RunCosts costs{.currency = currency_of(store)};
  while (rows->next()) costs.by_run[{rows->integer(0), rows->integer(1)}] = {rows->integer(2)};
  return costs;
}

std::string difference(const JobRun& before, const JobRun& now) {
  Strings changes;
  const auto compare = [&](const auto& fields) {
    for (const auto& [column, member, affects_bill] : fields) {
      if (affects_bill && before.*member != now.*member)
        changes.push_back(fmt::format("{} {} -> {}", column, before.*member, now.*member));
    }
  };
  compare(kNumbers);
  compare(kTexts);
  return join(changes, ", ");
}

std::string job_label(const JobRun& run) {
  if (run.het_job_id != 0) return fmt::format("{}+{}", run.het_job_id, run.het_job_offset);
  if (run.array_job_id != 0 && run.array_task_id >= 0)
    return fmt::format("{}_{}", run.array_job_id, run.array_task_id);
  return run.job_id == 0 ? "" : std::to_string(run.job_id);
}

}  // namespace steward::billing
