// The commands that go through Slurm's accounting. Each page is a second or so of work, and its
// `next` holds where it got to, where it ends, and what it has counted.
#include <set>

#include "billing/commands.h"
#include "billing/posting.h"
#include "billing/slices.h"
#include "billing/usage_factors.h"

namespace steward::billing {
namespace {

using namespace std::chrono_literals;

struct Journey {
  Slices slices;
  int64_t runs = 0;
  int64_t found = 0;
  int64_t corrected = 0;

  static Journey resume(const Request& request) {
    const std::vector<int64_t> place = request.place(6);
    return {{place[0], place[1], std::clamp<int64_t>(place[2], 1, Slices::kLongest)},
            place[3],
            place[4],
            place[5]};
  }

  /// `visit` gets each slice's runs, and the time at which it begins.
  template <class Visit>
  std::string travel(slurm::Database& database, const Visit& visit) {
    database.require_full_sight();
    for (const auto until = Clock::now() + 500ms; !slices.is_done() && Clock::now() < until;) {
      const UnixTime first = slices.first;
      std::vector<JobRun> ended = slices.next(database);
      std::erase_if(ended, [](const JobRun& run) {
        return run.end == 0 ||
               (run.is_sketch() && unix_time() - run.end < JobRun::kSecondsToFillIn);
      });
      runs += std::ssize(ended);
      visit(ended, first);
    }
    if (slices.is_done()) return "";
    return fmt::format("{} {} {} {} {} {}", slices.first, slices.last, slices.seconds, runs, found,
                       corrected);
  }
};

std::string fault_in(const std::optional<Entry>& standing, const JobRun& run) {
  if (!standing) return "missing from the ledger";
  if (const std::string changes = difference(standing->run, run); !changes.empty())
    return "changed in Slurm: " + changes;
  if (standing->booked == standing->amount()) return "";
  return fmt::format("charged {}, but its figures give {}", standing->booked.text(2),
                     standing->amount().text(2));
}

void compare(Sql& sql, const std::vector<JobRun>& runs, UnixTime first, UnixTime last,
             Table& table) {
  const auto report = [&](const JobRun& run, std::string fault) {
    table.rows.push_back(
        {job_label(run), time_text(run.submit), time_text(run.end), run.account, std::move(fault)});
  };
  std::set<std::pair<int64_t, UnixTime>> in_slurm;
  for (const JobRun& run : runs) {
    in_slurm.emplace(run.job_id, run.submit);
    if (std::string fault = fault_in(standing_charge(sql, run), run); !fault.empty())
      report(run, std::move(fault));
  }
  Sql::Rows rows = sql.query(
      R"(SELECT job_id, submit, id FROM entries WHERE "end" BETWEEN ? AND ? AND revision >= 0)",
      {first, last});
  while (rows.next()) {
    if (in_slurm.contains({rows.integer(0), rows.integer(1)})) continue;
    const auto standing =
        standing_charge(sql, {.job_id = rows.integer(0), .submit = rows.integer(1)});
    if (standing && standing->id == rows.integer(2))
      report(standing->run, "Slurm has no such run with this end");
  }
}

Slices span_to_reconcile(Sql& sql, const Asked& asked) {
  const UnixTime began = read_mark(sql, Mark::began);
  const UnixTime oldest = sql.integer(R"(SELECT min("end") FROM entries)");
  Slices slices{.first = oldest == 0 ? began : std::min(began, oldest),
                .last = asked.office.catch_up()};
  if (const auto day = asked.request.day("from"))
    slices.first = std::max<UnixTime>(day->start(), 1);
  if (const auto day = asked.request.day("to"))
    slices.last = std::min(slices.last, day->next().start() - 1);
  if (slices.is_done() && !(asked.request["from"] + asked.request["to"]).empty())
    throw Error("there is no time between --from and --to that has passed");
  return slices;
}

}  // namespace

Table import_history(const Asked& asked) {
  const auto since = asked.request.day("since");
  if (!since) throw Error("an import needs --since");
  if (since->start() > unix_time()) throw Error("--since {} lies in the future", since->text());
  slurm::Database database;
  Journey journey = Journey::resume(asked.request);
  if (asked.request["next"].empty()) {
    database.require_full_sight();
    journey.slices = {std::max<UnixTime>(since->start(), 1), unix_time()};
    const Factors factors = database.usage_factors();
    asked.office.ledger().write(
        [&](Sql& sql) { FactorHistory::observe(sql, factors, unix_time(), false); });
  }
  Table table;
  table.next = journey.travel(database, [&](const std::vector<JobRun>& runs, UnixTime /*first*/) {
    const Posted posted = post(asked.office.ledger(), *asked.office.settings(), runs);
    journey.found += static_cast<int64_t>(posted.charged);
    journey.corrected += static_cast<int64_t>(posted.corrected);
  });
  if (!table.next.empty()) return table;
  asked.office.tell_controller();
  table.notes.push_back(fmt::format(
      "Slurm has {} runs that ended since {}: {} newly charged, {} corrected, {} as in the ledger.",
      journey.runs, since->text(), journey.found, journey.corrected,
      journey.runs - journey.found - journey.corrected));
  return table;
}

Table reconcile(const Asked& asked) {
  Sql sql = Ledger::open_for_reading(asked.office.folder());
  Journey journey = Journey::resume(asked.request);
  if (asked.request["next"].empty()) journey.slices = span_to_reconcile(sql, asked);
  Table table{.columns = {{"job"}, {"submit"}, {"end"}, {"account"}, {"difference"}}};
  slurm::Database database;
  table.next = journey.travel(database, [&](const std::vector<JobRun>& runs, UnixTime first) {
    const size_t before = table.rows.size();
    sql.transaction([&] { compare(sql, runs, first, journey.slices.first - 1, table); });
    journey.found += static_cast<int64_t>(table.rows.size() - before);
  });
  if (!table.next.empty()) return table;
  table.notes.push_back(
      fmt::format("Compared with Slurm's {} runs that ended by {}: {}.", journey.runs,
                  time_text(journey.slices.last),
                  journey.found == 0 ? "no difference" : fmt::format("{} differ", journey.found)));
  if (journey.found > 0)
    table.notes.emplace_back(
        "'steward bill import --since DATE' enters what is missing or has changed.");
  return table;
}

}  // namespace steward::billing
