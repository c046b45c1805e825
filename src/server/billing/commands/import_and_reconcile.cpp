// The commands that go through Slurm's accounting. Each page is a second or so of work, and its
// `next` holds where it got to, where it ends, and what it has counted.
#include <set>

#include "server/billing/commands/commands.h"
#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/disputes.h"
#include "server/billing/ledger/usage_factors.h"
#include "server/billing/posting.h"
#include "server/billing/times.h"
#include "server/feed/slices.h"

namespace steward::billing {
namespace {

using namespace std::chrono_literals;

struct Journey {
  Slices slices;
  int64_t runs = 0;
  int64_t found = 0;
  int64_t corrected = 0;
  int64_t kept = 0;

  static Journey resume(const Request& request) {
    const std::vector<int64_t> place = request.place(7);
    return {{place[0], place[1], std::clamp<int64_t>(place[2], 1, Slices::kLongest)},
            place[3],
            place[4],
            place[5],
            place[6]};
  }

  /// `visit` gets each slice's runs, and the time at which it begins.
  template <class Visit>
  std::string travel(slurm::Database& database, const Visit& visit) {
    database.require_all_jobs_visible();
    for (const auto until = Clock::now() + 500ms; !slices.is_done() && Clock::now() < until;) {
      const UnixTime first = slices.first;
      std::vector<JobRun> ended = slices.next(database);
      std::erase_if(ended, [](const JobRun& run) {
        return run.end == 0 ||
               (run.is_incomplete() && unix_time() - run.end < JobRun::kSecondsToFillIn);
      });
      runs += std::ssize(ended);
      visit(ended, first);
    }
    if (slices.is_done()) return "";
    return fmt::format("{} {} {} {} {} {} {}", slices.first, slices.last, slices.seconds, runs,
                       found, corrected, kept);
  }
};

/// A row of `reconcile`.
Strings row_for(const JobRun& run, std::string difference, std::string fix) {
  return {job_label(run), exact_time_text(run.submit), run.end == 0 ? "" : exact_time_text(run.end),
          run.account,    std::move(difference),       std::move(fix)};
}

std::string settle_command(const JobRun& run) {
  return fmt::format("steward bill settle {} --submitted {} --reason TEXT", run.job_id,
                     exact_time_text(run.submit));
}

/// Compares one slice of time. It leaves out the disputes, which the last page lists.
class Comparison {
 public:
  Comparison(Sql& sql, Table& table) : sql_(sql), table_(table) {}

  void compare(slurm::Database& database, const std::vector<JobRun>& records, UnixTime first,
               UnixTime last) {
    std::map<Key, Entry> unmatched;
    sql_.transaction([&] {
      for (const JobRun& record : records) compare_run(standing_charge(sql_, record), record);
      unmatched = charges_without(records, first, last);
    });
    // A purge leaves too many to ask for each.
    if (unmatched.size() <= kMostToLookUp) look_up(database, unmatched);
    for (const auto& [key, charge] : unmatched)
      report_for_settling(charge.run, "Slurm has no such run with this end");
  }

 private:
  using Key = std::pair<int64_t, UnixTime>;
  static constexpr size_t kMostToLookUp = 1000;

  void report_for_settling(const JobRun& run, std::string difference) {
    if (!has_dispute(sql_, run.job_id, run.submit))
      table_.rows.push_back(row_for(run, std::move(difference), settle_command(run)));
  }

  void report_for_import(const JobRun& record, std::string difference) {
    table_.rows.push_back(row_for(record, std::move(difference),
                                  "steward bill import --since " + Day::of(record.end).text()));
  }

  void compare_run(const std::optional<Entry>& charge, const JobRun& record) {
    if (!charge) {
      report_for_import(record, "missing from the ledger");
    } else if (std::string loss = loss_between(charge->run, record); !loss.empty()) {
      report_for_settling(charge->run, std::move(loss));
    } else if (const std::string changes = difference(charge->run, record); !changes.empty()) {
      report_for_import(record, "changed in Slurm: " + changes);
    } else if (charge->booked != charge->amount()) {
      report_for_settling(record, fmt::format("charged {}, but its figures give {}",
                                              charge->booked.text(2), charge->amount().text(2)));
    }
  }

  std::map<Key, Entry> charges_without(const std::vector<JobRun>& records, UnixTime first,
                                       UnixTime last) {
    std::set<Key> in_slurm;
    for (const JobRun& record : records) in_slurm.emplace(record.job_id, record.submit);
    std::map<Key, Entry> charges;
    Sql::Rows rows = sql_.query(
        R"(SELECT job_id, submit, id FROM entries WHERE "end" BETWEEN ? AND ? AND revision >= 0)",
        {first, last});
    while (rows.next()) {
      const Key key{rows.integer(0), rows.integer(1)};
      if (in_slurm.contains(key)) continue;
      const auto charge = standing_charge(sql_, {.job_id = key.first, .submit = key.second});
      if (charge && charge->id == rows.integer(2)) charges.emplace(key, *charge);
    }
    return charges;
  }

  /// Slurm may have them with another end.
  void look_up(slurm::Database& database, std::map<Key, Entry>& unmatched) {
    std::vector<int64_t> ids;
    ids.reserve(unmatched.size());
    for (const auto& [key, charge] : unmatched) ids.push_back(key.first);
    for (const JobRun& record : database.runs_of(ids)) {
      const auto found = unmatched.find({record.job_id, record.submit});
      if (found == unmatched.end() || (record.end == 0 && found->second.run.start == 0)) continue;
      compare_run(found->second, record);
      unmatched.erase(found);
    }
  }

  Sql& sql_;
  Table& table_;
};

Slices span_to_reconcile(Sql& sql, const Asked& asked) {
  // It lies in the future if the ledger was made while the clock was ahead.
  const UnixTime began = std::min(read_mark(sql, Mark::began), Day::of(unix_time()).start());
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
    database.require_all_jobs_visible();
    journey.slices = {std::max<UnixTime>(since->start(), 1), unix_time()};
    const Factors factors = database.usage_factors();
    const AccountTree accounts = database.account_tree();
    asked.office.ledger().write([&](Sql& sql) {
      FactorHistory::observe(sql, factors, unix_time(), false);
      update_account_tree(sql, accounts);
    });
  }
  Table table;
  table.next = journey.travel(database, [&](const std::vector<JobRun>& runs, UnixTime /*first*/) {
    const Posted posted = post(asked.office.ledger(), *asked.office.settings(), runs);
    journey.found += static_cast<int64_t>(posted.charged);
    journey.corrected += static_cast<int64_t>(posted.corrected);
    journey.kept += static_cast<int64_t>(posted.kept);
  });
  if (!table.next.empty()) return table;
  asked.office.tell_controller();
  table.notes.push_back(fmt::format(
      "Slurm has {} runs that ended since {}: {} newly charged, {} corrected, {} as in the ledger.",
      journey.runs, since->text(), journey.found, journey.corrected,
      journey.runs - journey.found - journey.corrected - journey.kept));
  if (journey.kept > 0) {
    table.notes.push_back(fmt::format(
        "The charge stays for {} whose record has lost something; see 'steward bill reconcile'.",
        counted(static_cast<uint64_t>(journey.kept), "run")));
  }
  return table;
}

Table reconcile(const Asked& asked) {
  Sql sql = Ledger::open_for_reading(asked.office.directory());
  Journey journey = Journey::resume(asked.request);
  if (asked.request["next"].empty()) journey.slices = span_to_reconcile(sql, asked);
  Table table{.columns = {{"job"}, {"submit"}, {"end"}, {"account"}, {"difference"}, {"fix"}}};
  slurm::Database database;
  table.next = journey.travel(database, [&](const std::vector<JobRun>& runs, UnixTime first) {
    const size_t before = table.rows.size();
    Comparison(sql, table).compare(database, runs, first, journey.slices.first - 1);
    journey.found += static_cast<int64_t>(table.rows.size() - before);
  });
  if (!table.next.empty()) return table;
  for (const Dispute& dispute : open_disputes(sql)) {
    JobRun run{.job_id = dispute.job_id, .submit = dispute.submit, .account = dispute.account};
    if (const auto charge = standing_charge(sql, run)) run = charge->run;
    table.rows.push_back(row_for(run, dispute.problem, settle_command(run)));
    ++journey.found;
  }
  table.notes.push_back(
      fmt::format("Compared with Slurm's {} runs that ended by {}: {}.", journey.runs,
                  exact_time_text(journey.slices.last),
                  journey.found == 0 ? "no difference" : fmt::format("{} differ", journey.found)));
  if (journey.found > 0)
    table.notes.emplace_back(
        "'import' enters what is missing or has changed. 'settle' keeps the ledger's charge, or "
        "with --use-slurm takes Slurm's record.");
  return table;
}

}  // namespace steward::billing
