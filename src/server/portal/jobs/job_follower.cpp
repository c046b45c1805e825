#include "server/portal/jobs/job_follower.h"

#include "core/os/worker.h"
#include "server/portal/jobs/past_jobs.h"

namespace steward::portal {

Milliseconds JobFollower::interval() const {
  return store_.is_in_use() ? interval_.load() : Worker::kUntilWoken;
}

JobFollower::Position JobFollower::read_position(Store& store) {
  const Store::Rows row = store.query(
      "SELECT latest, earliest FROM portal_coverage WHERE cluster = ?", {store.cluster()});
  if (!row->next()) throw Error("{} has lost its row in portal_coverage", store.name());
  return {row->integer(0), row->integer(1)};
}

JobFollower::Position JobFollower::begin_round(slurm::Database& database, UnixTime now) {
  if (!store_.is_in_use()) return {now, now};
  if (!sees_all_jobs_) database.require_all_jobs_visible();
  sees_all_jobs_ = true;
  Position position;
  store_.write([&](Store& store) { position = read_position(store); });
  previous_position_ = position.followed;
  return position;
}

void JobFollower::on_runs(slurm::Database& /*database*/, const std::vector<JobRun>& runs) {
  std::vector<JobRun> ended;
  for (const JobRun& run : runs) {
    if (run.end == 0) open_.insert(run.key());
    if (run.end != 0) ended.push_back(run);
  }
  if (!ended.empty()) store_.write([&](Store& store) { store_past_jobs(store, ended); });
  for (const JobRun& run : ended) open_.erase(run.key());
}

void JobFollower::on_missing(const std::set<RunKey>& runs) {
  for (const RunKey& run : runs) open_.erase(run);
}

void JobFollower::end_round(std::optional<UnixTime> followed) {
  error_.clear();
  if (!followed) return;
  // The previous position is the earlier of the two if the clock has jumped ahead.
  const UnixTime oldest = std::min(*followed, previous_position_) -
                          std::chrono::floor<std::chrono::seconds>(keep_.load()).count();
  store_.write([&](Store& store) {
    store.run(R"(UPDATE portal_coverage SET latest = ?2,
                   earliest = CASE WHEN earliest < ?3 THEN ?3 ELSE earliest END WHERE cluster = ?1)",
              {store.cluster(), *followed, oldest});
    remove_past_jobs(store, oldest);
  });
}

void JobFollower::on_error(const std::string& error) {
  if (store_.is_in_use()) error_.report("portal: cannot read the jobs that have ended: " + error);
}

}  // namespace steward::portal
