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
  while (!slices.is_done()) post(ledger_, settings, slices.next(database));
  follow_open_runs(database, settings, running);

  if (is_all_there) ledger_.write([&](Sql& sql) { set_mark(sql, Mark::followed, asked); });
  if (sweeps) next_sweep_ = Clock::now() + kBetweenSweeps;
  is_continuous_ = true;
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
