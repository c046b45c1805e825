// The commands that read Slurm's accounting for a span of time. Each page is about two seconds of
// work. Its `next` holds the time that was reached, the end of the span, and the counts so far.
#include <future>
#include <set>

#include "server/billing/commands/common.h"
#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/disputes.h"
#include "server/billing/ledger/entries.h"
#include "server/billing/ledger/usage_factors.h"
#include "server/billing/posting.h"
#include "server/feed/slices.h"

namespace steward::billing {
namespace {

using namespace std::chrono_literals;

struct ImportCursor {
  feed::Slices slices;
  int64_t runs = 0;
  int64_t found = 0;
  int64_t corrected = 0;
  int64_t kept = 0;

  static ImportCursor resume(const Request& request) {
    const std::vector<int64_t> numbers = request.cursor(7);
    return {{numbers[0], numbers[1], std::clamp<int64_t>(numbers[2], 1, feed::Slices::kLongest)},
            numbers[3],
            numbers[4],
            numbers[5],
            numbers[6]};
  }

  /// `visit` gets each slice's runs, and the time at which it begins.
  template <class Visit>
  void read_page(slurm::Database& database, const TimeSource& time, const Visit& visit) {
    database.require_all_jobs_visible();
    for (const auto until = time.steady() + 2s; !slices.is_done() && time.steady() < until;) {
      const UnixTime first = slices.first;
      std::vector<JobRun> ended = slices.next(database);
      std::erase_if(ended, [&](const JobRun& run) {
        return run.end == 0 ||
               (run.is_incomplete() && time.now() - run.end < JobRun::kSecondsToComplete);
      });
      runs += std::ssize(ended);
      visit(std::move(ended), first);
    }
  }

  std::string text() const {
    if (slices.is_done()) return "";
    return fmt::format("{} {} {} {} {} {} {}", slices.first, slices.last, slices.seconds, runs,
                       found, corrected, kept);
  }
};

/// A row of `reconcile`.
Strings row_for(const JobRun& run, std::string difference, std::string fix) {
  return {job_label(run), exact_time_text(run.submit), time_if_any(run.end),
          run.account,    std::move(difference),       std::move(fix)};
}

std::string settle_command(const JobRun& run) {
  return fmt::format("steward bill settle {} --submitted {} --reason TEXT", run.job_id,
                     exact_time_text(run.submit));
}

/// Compares slices of time, each while slurmdbd reads the next. It leaves out the disputes, which
/// the last page lists.
class Comparison {
 public:
  Comparison(Store& store, slurm::Database& database, Table& table)
      : store_(store), database_(database), table_(table) {}

  void start(std::vector<JobRun> records, UnixTime first, UnixTime last) {
    finish();
    unmatched_ = std::async(std::launch::async, [this, slice = std::move(records), first, last] {
      return compare(slice, first, last);
    });
  }

  void finish() {
    if (!unmatched_.valid()) return;
    std::map<RunKey, Entry> unmatched = unmatched_.get();
    // After a purge there are too many to look up.
    if (unmatched.size() <= kMostToLookUp) look_up(unmatched);
    for (const auto& [key, charge] : unmatched)
      report_for_settling(charge.run, "Slurm has no such run with this end");
  }

 private:
  static constexpr size_t kMostToLookUp = 1000;

  /// Returns the charges that have no record.
  std::map<RunKey, Entry> compare(const std::vector<JobRun>& records, UnixTime first,
                                  UnixTime last) {
    std::map<RunKey, Entry> unmatched;
    store_.transaction([&] {
      std::set<RunKey> keys;
      for (const JobRun& record : records) keys.insert(record.key());
      const std::map<RunKey, Entry> charges = current_charges(store_, keys);
      for (const JobRun& record : records) {
        const auto charge = charges.find(record.key());
        compare_run(charge == charges.end() ? nullptr : &charge->second, record);
      }
      unmatched = charges_without(records, first, last);
    });
    return unmatched;
  }

  void report_for_settling(const JobRun& run, std::string difference) {
    if (!has_dispute(store_, run.key()))
      table_.rows.push_back(row_for(run, std::move(difference), settle_command(run)));
  }

  void report_for_import(const JobRun& record, std::string difference) {
    table_.rows.push_back(row_for(record, std::move(difference),
                                  "steward bill import --since " + Day::of(record.end).text()));
  }

  void compare_run(const Entry* charge, const JobRun& record) {
    if (charge == nullptr) {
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

  std::map<RunKey, Entry> charges_without(const std::vector<JobRun>& records, UnixTime first,
                                          UnixTime last) {
    std::set<RunKey> runs = runs_ended_between(store_, first, last);
    for (const JobRun& record : records) runs.erase(record.key());
    return current_charges(store_, runs);
  }

  /// Slurm may have these runs with another end.
  void look_up(std::map<RunKey, Entry>& unmatched) {
    std::vector<int64_t> ids;
    ids.reserve(unmatched.size());
    for (const auto& [key, charge] : unmatched) ids.push_back(key.job_id);
    for (const JobRun& record : database_.runs_of(ids)) {
      const auto found = unmatched.find(record.key());
      if (found == unmatched.end() || (record.end == 0 && found->second.run.start == 0)) continue;
      compare_run(&found->second, record);
      unmatched.erase(found);
    }
  }

  Store& store_;
  slurm::Database& database_;
  Table& table_;
  std::future<std::map<RunKey, Entry>> unmatched_;
};

feed::Slices span_to_reconcile(Store& store, const Call& call) {
  // The mark is in the future if the ledger was made while the clock was ahead.
  const UnixTime began =
      std::min(read_mark(store, Mark::began), Day::of(call.billing.time().now()).start());
  const UnixTime oldest = oldest_entry_time(store);
  feed::Slices slices{.first = oldest == 0 ? began : std::min(began, oldest),
                      .last = call.billing.catch_up()};
  if (const auto day = call.request.day("from")) slices.first = std::max<UnixTime>(day->start(), 1);
  if (const auto day = call.request.day("to"))
    slices.last = std::min(slices.last, day->next().start() - 1);
  if (slices.is_done() && !(call.request["from"] + call.request["to"]).empty())
    throw Error("the time from --from to --to is empty or in the future");
  return slices;
}

}  // namespace

Table import_history(const Call& call) {
  const auto since = call.request.day("since");
  if (!since) throw Error("an import needs --since");
  if (since->start() > call.billing.time().now())
    throw Error("--since {} is in the future", since->text());
  const std::unique_ptr<slurm::Database> database = call.billing.slurm().connect();
  ImportCursor cursor = ImportCursor::resume(call.request);
  if (call.request["next"].empty()) {
    database->require_all_jobs_visible();
    cursor.slices = {std::max<UnixTime>(since->start(), 1), call.billing.time().now()};
    const slurm::UsageFactors factors = database->usage_factors();
    const AccountTree accounts = database->account_tree();
    call.billing.ledger().write([&](Store& store) {
      FactorHistory::observe(store, factors, call.billing.time().now(), false);
      update_account_tree(store, accounts);
    });
  }
  // Each slice is written while slurmdbd reads the next.
  std::future<Posted> writing;
  const auto finish_writing = [&] {
    const Posted posted = writing.valid() ? writing.get() : Posted();
    cursor.found += static_cast<int64_t>(posted.charged);
    cursor.corrected += static_cast<int64_t>(posted.corrected);
    cursor.kept += static_cast<int64_t>(posted.kept);
  };
  cursor.read_page(*database, call.billing.time(),
                   [&](std::vector<JobRun> runs, UnixTime /*first*/) {
                     finish_writing();
                     writing = std::async(std::launch::async, [&call, slice = std::move(runs)] {
                       return post(call.billing.ledger(), *call.billing.settings(), slice);
                     });
                   });
  finish_writing();
  Table table{.next = cursor.text()};
  if (!table.next.empty()) return table;
  call.billing.publish_balances();
  table.notes.push_back(fmt::format(
      "Slurm has {} runs that ended since {}: {} newly charged, {} corrected, {} as in the ledger.",
      cursor.runs, since->text(), cursor.found, cursor.corrected,
      cursor.runs - cursor.found - cursor.corrected - cursor.kept));
  if (cursor.kept > 0) {
    table.notes.push_back(fmt::format(
        "The charge stays for {} whose record has lost data; see 'steward bill reconcile'.",
        counted(static_cast<uint64_t>(cursor.kept), "run")));
  }
  return table;
}

Table reconcile(const Call& call) {
  const std::unique_ptr<Store> reader = call.billing.reader();
  Store& store = *reader;
  ImportCursor cursor = ImportCursor::resume(call.request);
  if (call.request["next"].empty()) cursor.slices = span_to_reconcile(store, call);
  Table table{.columns = {{"job"}, {"submit"}, {"end"}, {"account"}, {"difference"}, {"fix"}}};
  const std::unique_ptr<slurm::Database> database = call.billing.slurm().connect();
  Comparison comparison(store, *database, table);
  cursor.read_page(*database, call.billing.time(), [&](std::vector<JobRun> runs, UnixTime first) {
    comparison.start(std::move(runs), first, cursor.slices.first - 1);
  });
  comparison.finish();
  cursor.found += std::ssize(table.rows);
  table.next = cursor.text();
  if (!table.next.empty()) return table;
  for (const Dispute& dispute : open_disputes(store)) {
    JobRun run{
        .job_id = dispute.run.job_id, .submit = dispute.run.submit, .account = dispute.account};
    if (const auto charge = current_charge(store, dispute.run)) run = charge->run;
    table.rows.push_back(row_for(run, dispute.problem, settle_command(run)));
    ++cursor.found;
  }
  table.notes.push_back(
      fmt::format("Compared with Slurm's {} that ended by {}: {}.", counted(cursor.runs, "run"),
                  exact_time_text(cursor.slices.last),
                  cursor.found == 0 ? "no difference" : fmt::format("{} differ", cursor.found)));
  table.shows_failure = cursor.found > 0;
  if (cursor.found > 0)
    table.notes.emplace_back(
        "'import' enters what is missing or has changed. 'settle' keeps the ledger's charge, or "
        "with --use-slurm takes Slurm's record.");
  return table;
}

}  // namespace steward::billing
