#include "server/billing/ledger/entries.h"

#include <array>

namespace steward::billing {
namespace {

constexpr std::array<std::string_view, 6> kKindNames{"charge", "reversal",   "correction",
                                                     "refund", "adjustment", "grant"};

template <class Value>
struct RunField {
  std::string_view column;
  Value JobRun::* member;
  bool bears_on_bill = false;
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
});

const std::string& columns() {
  static const std::string kList = [] {
    std::string list = "kind, revision, recorded, amount, reason, author, factor, assumed, price";
    for (const auto& field : kNumbers) list += fmt::format(", \"{}\"", field.column);
    for (const auto& field : kTexts) list += fmt::format(", {}", field.column);
    return list;
  }();
  return kList;
}

Entry read_entry(const Sql::Rows& row) {
  Entry entry;
  entry.id = row.integer(0);
  const auto* kind = std::ranges::find(kKindNames, row.text(1));
  if (kind == kKindNames.end()) throw Error("entry {} of the ledger is of no known kind", entry.id);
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
  return entry;
}

}  // namespace

std::string_view name_of(Entry::Kind kind) { return kKindNames[static_cast<size_t>(kind)]; }

void append(Sql& sql, const Entry& entry) {
  Sql::Values values{entry.run.billed_seconds(),
                     Day::of(entry.run.end).number,
                     std::string(name_of(entry.kind)),
                     entry.revision ? Sql::Value(*entry.revision) : Sql::Value(),
                     entry.recorded,
                     entry.booked.units,
                     entry.reason,
                     entry.author,
                     entry.terms.factor.units,
                     entry.terms.is_assumed ? 1 : 0,
                     entry.terms.price.units};
  for (const auto& field : kNumbers) values.emplace_back(entry.run.*field.member);
  for (const auto& field : kTexts) values.emplace_back(entry.run.*field.member);
  static const std::string kInsert =
      fmt::format("INSERT INTO entries (seconds, day, {}) VALUES ({})", columns(),
                  join(Strings(values.size(), "?"), ", "));
  sql.run(kInsert, values);
}

std::vector<Entry> select_entries(Sql& sql, std::string_view clauses, const Sql::Values& values) {
  std::vector<Entry> entries;
  Sql::Rows rows =
      sql.query(fmt::format("SELECT id, {} FROM entries WHERE {}", columns(), clauses), values);
  while (rows.next()) entries.push_back(read_entry(rows));
  return entries;
}

std::optional<Entry> standing_charge(Sql& sql, const JobRun& run) {
  std::vector<Entry> found = select_entries(
      sql, "job_id = ? AND submit = ? AND revision >= 0 ORDER BY revision DESC LIMIT 1",
      {run.job_id, run.submit});
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

bool is_charged(Sql& sql, int64_t job_id, UnixTime submit) {
  return sql.integer("SELECT 1 FROM entries WHERE job_id = ? AND submit = ?", {job_id, submit}) !=
         0;
}

std::string difference(const JobRun& before, const JobRun& now) {
  Strings changes;
  const auto compare = [&](const auto& fields) {
    for (const auto& [column, member, bears_on_bill] : fields) {
      if (bears_on_bill && before.*member != now.*member)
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
