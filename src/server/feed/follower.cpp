#include "server/feed/follower.h"

#include <set>

#include "core/base/log.h"
#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/disputes.h"
#include "server/billing/ledger/usage_factors.h"
#include "slurm/client/current_run.h"

namespace steward::billing {
namespace {

constexpr int64_t kOverlap = 120;
constexpr int64_t kSweep = 24 * 3600;
constexpr std::chrono::hours kBetweenSweeps{1};
constexpr size_t kMostIdsAtOnce = 1000;

/// A controller that is down may have records in its saved state.
bool has_controller_handed_over_all() {
  try {
    return slurm::records_in_transit() == 0;
  } catch (const Error&) {
    return false;
  }
}

/// Times in the future were written while the clock was ahead, and would make every later window
/// empty or too late. Returns whether there were any.
bool undo_clock_error(Sql& sql, UnixTime now) {
  constexpr int64_t kTolerance = kOverlap / 2;
  const UnixTime began = read_mark(sql, Mark::began);
  const UnixTime followed = read_mark(sql, Mark::followed);
  const int64_t ahead = std::max(began, followed) - now;
  if (ahead <= kTolerance) return false;
  log::error(
      "the ledger was written with a clock at least {} seconds ahead; reading Slurm's accounting "
      "again",
      ahead);
  // The ledger is at least as old as the time that it has followed.
  if (began > now)
    set_mark(sql, Mark::began, Day::of(now - std::max<int64_t>(followed - began, 0)).start());
  // With a smaller error, the sweeps went back far enough. With a larger one, nothing tells how
  // long the clock was wrong.
  set_mark(sql, Mark::followed, ahead < kSweep / 2 ? now : 0);
  set_mark(sql, Mark::reporting_since, std::min(read_mark(sql, Mark::reporting_since), now));
  sql.run(
      "UPDATE usage_factors SET first_seen = min(first_seen, ?1), last_seen = ?1 WHERE last_seen > "
      "?1",
      {now});
  return true;
}

}  // namespace

bool Follower::round(const Settings& settings) {
  const UnixTime asked = unix_time();
  const bool is_all_there = has_controller_handed_over_all();
  note_progress();
  try {
    const UnixTime followed = std::min(asked, read_accounting(settings));
    if (is_all_there) ledger_.write([&](Sql& sql) { set_mark(sql, Mark::followed, followed); });
  } catch (...) {
    waiting_since_ = Clock::time_point::max();
    throw;
  }
  waiting_since_ = Clock::time_point::max();
  return is_all_there;
}

Milliseconds Follower::waiting_for() const {
  const Clock::time_point since = waiting_since_;
  return std::chrono::duration_cast<Milliseconds>(std::max(since, Clock::now()) - since);
}

UnixTime Follower::read_accounting(const Settings& settings) {
  const bool is_continuous = std::exchange(is_continuous_, false);
  slurm::Database database;
  database.require_all_jobs_visible();
  const AccountTree accounts = database.account_tree();
  sees_accounts_ = accounts.parents.contains("root");
  const std::vector<JobRun> running = database.running();
  note_progress();

  const UnixTime now = unix_time();
  const Factors factors = database.usage_factors();
  bool sweeps = Clock::now() >= next_sweep_;
  Slices slices{.last = now};
  ledger_.write([&](Sql& sql) {
    sweeps |= undo_clock_error(sql, now);
    update_account_tree(sql, accounts);
    FactorHistory::observe(sql, factors, now, is_continuous);
    const UnixTime followed = std::min(read_mark(sql, Mark::followed), now);
    slices.first = std::max(followed - (sweeps ? kSweep : kOverlap), read_mark(sql, Mark::began));
  });
  post(ledger_, settings, running);
  const UnixTime followed = post_ended_runs(database, settings, slices);
  follow_open_runs(database, settings, running);
  if (sweeps) next_sweep_ = Clock::now() + kBetweenSweeps;
  is_continuous_ = true;
  return followed;
}

UnixTime Follower::post_ended_runs(slurm::Database& database, const Settings& settings,
                                   Slices slices) {
  const UnixTime now = slices.last;
  UnixTime read_again_from = now;
  Sketches put_off;
  const auto is_put_off = [&](const JobRun& run) {
    if (!run.is_incomplete()) return false;
    const auto [key, since] = *sketches_.try_emplace({run.job_id, run.submit}, now).first;
    bool is_due = now - since >= JobRun::kSecondsToFillIn;
    ledger_.write([&](Sql& sql) { is_due |= is_charged(sql, run.job_id, run.submit); });
    if (is_due) return false;
    put_off[key] = since;
    read_again_from = std::min(read_again_from, std::max(run.end, run.submit));
    return true;
  };
  while (!slices.is_done()) {
    note_progress();
    std::vector<JobRun> ended = slices.next(database);
    std::erase_if(ended, is_put_off);
    post(ledger_, settings, ended);
  }
  sketches_ = std::move(put_off);
  return read_again_from;
}

/// A job that is cancelled while suspended ends at the time of its suspension, however long ago.
void Follower::follow_open_runs(slurm::Database& database, const Settings& settings,
                                const std::vector<JobRun>& running) {
  using Key = std::pair<int64_t, UnixTime>;
  std::set<Key> wanted;
  std::map<Key, std::string> open_accounts;
  ledger_.write([&](Sql& sql) {
    for (Sql::Rows rows = sql.query("SELECT job_id, submit, account FROM open_runs"); rows.next();)
      open_accounts[*wanted.emplace(rows.integer(0), rows.integer(1)).first] = rows.text(2);
    // Their records may have been repaired.
    for (const Dispute& dispute : open_disputes(sql))
      wanted.emplace(dispute.job_id, dispute.submit);
  });
  for (const JobRun& run : running) wanted.erase({run.job_id, run.submit});

  std::set<Key> without_record = wanted;
  for (auto next = wanted.begin(); next != wanted.end();) {
    std::vector<int64_t> ids;
    for (; next != wanted.end() && ids.size() < kMostIdsAtOnce; ++next) ids.push_back(next->first);
    note_progress();
    std::vector<JobRun> runs = database.runs_of(ids);
    std::erase_if(runs, [&](const JobRun& run) {
      return without_record.erase({run.job_id, run.submit}) == 0;
    });
    post(ledger_, settings, runs);
  }
  if (without_record.empty()) return;
  ledger_.write([&](Sql& sql) {
    for (const Key& key : without_record) {
      if (!open_accounts.contains(key)) continue;
      open_dispute(sql,
                   {key.first, key.second, Dispute::Kind::missing, open_accounts[key],
                    "it was seen to start, but Slurm has lost its record, so it is not charged"});
    }
  });
}

}  // namespace steward::billing
