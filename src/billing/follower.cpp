#include "billing/follower.h"

#include <set>

#include "billing/usage_factors.h"
#include "slurm/queue.h"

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

}  // namespace

void Follower::round(const Settings& settings) {
  const bool is_continuous = std::exchange(is_continuous_, false);
  const UnixTime asked = unix_time();
  const bool is_all_there = has_controller_handed_over_all();
  slurm::Database database;
  database.require_full_sight();
  const std::vector<JobRun> running = database.running();

  const UnixTime now = unix_time();
  const Factors factors = database.usage_factors();
  const bool sweeps = Clock::now() >= next_sweep_;
  Slices slices{.last = now};
  ledger_.write([&](Sql& sql) {
    FactorHistory::observe(sql, factors, now, is_continuous);
    const UnixTime followed = std::min(read_mark(sql, Mark::followed), now);
    slices.first = std::max(followed - (sweeps ? kSweep : kOverlap), read_mark(sql, Mark::began));
  });
  post(ledger_, settings, running);
  const UnixTime followed = std::min(asked, post_ended_runs(database, settings, slices));
  follow_open_runs(database, settings, running);

  if (is_all_there) ledger_.write([&](Sql& sql) { set_mark(sql, Mark::followed, followed); });
  if (sweeps) next_sweep_ = Clock::now() + kBetweenSweeps;
  is_continuous_ = true;
}

UnixTime Follower::post_ended_runs(slurm::Database& database, const Settings& settings,
                                   Slices slices) {
  const UnixTime now = slices.last;
  UnixTime read_again_from = now;
  Sketches put_off;
  const auto is_put_off = [&](const JobRun& run) {
    if (!run.is_sketch()) return false;
    const auto [key, since] = *sketches_.try_emplace({run.job_id, run.submit}, now).first;
    bool is_due = now - since >= JobRun::kSecondsToFillIn;
    ledger_.write([&](Sql& sql) { is_due |= is_charged(sql, run.job_id, run.submit); });
    if (is_due) return false;
    put_off[key] = since;
    read_again_from = std::min(read_again_from, std::max(run.end, run.submit));
    return true;
  };
  while (!slices.is_done()) {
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
  std::set<std::pair<int64_t, UnixTime>> missing;
  ledger_.write([&](Sql& sql) {
    for (Sql::Rows rows = sql.query("SELECT job_id, submit FROM open_runs"); rows.next();)
      missing.emplace(rows.integer(0), rows.integer(1));
  });
  for (const JobRun& run : running) missing.erase({run.job_id, run.submit});

  for (auto next = missing.begin(); next != missing.end();) {
    std::vector<int64_t> ids;
    for (; next != missing.end() && ids.size() < kMostIdsAtOnce; ++next) ids.push_back(next->first);
    std::vector<JobRun> runs = database.runs_of(ids);
    std::erase_if(runs,
                  [&](const JobRun& run) { return !missing.contains({run.job_id, run.submit}); });
    post(ledger_, settings, runs);
  }
}

}  // namespace steward::billing
