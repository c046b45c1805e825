#include "server/usage/recorder.h"

#include "core/model/cancel_note.h"
#include "core/os/unix_users.h"
#include "server/usage/jobstats_comment.h"
#include "server/usage/schema.h"
#include "server/usage/waste.h"
#include "slurm/api/host_list.h"

namespace steward::usage {
namespace {

constexpr size_t kJobsAtOnce = 500;

std::set<uint32_t> ids_of(std::span<const JobRun> runs) {
  std::set<uint32_t> ids;
  for (const JobRun& run : runs) ids.insert(static_cast<uint32_t>(run.job_id));
  return ids;
}

/// The record of a job that was resized keeps its first submit time.
const StoredRun* find_stored(const std::multimap<uint32_t, StoredRun>& stored, int64_t job_id,
                             UnixTime submit, UnixTime end) {
  for (auto [each, last] = stored.equal_range(static_cast<uint32_t>(job_id)); each != last;
       ++each) {
    if (each->second.submit <= submit && each->second.end == end) return &each->second;
  }
  return nullptr;
}

RecordedRun to_recorded(const MeasuredRun& run, const std::string& qos) {
  RecordedRun recorded{.record = static_cast<const JobRecord&>(run), .qos = qos, .cost = run.cost};
  JobRecord& record = recorded.record;
  if (record.user.empty()) record.user = user_name_or_number(record.uid);
  record.is_batch = std::ranges::find(run.steps, "batch", &StepRecord::id) != run.steps.end();
  constexpr size_t kLongestText = 256;
  const auto is_small = [](const StepRecord& step) {
    return step.end != 0 && step.node_count <= 2 && step.name.size() <= kLongestText;
  };
  recorded.is_whole_record = run.steps.size() <= RecordedRun::kMostSteps && !run.cpu_seconds_held &&
                             run.admin_comment.size() <= kLongestText &&
                             std::ranges::all_of(run.steps, is_small);
  if (!recorded.is_whole_record) {
    record.steps.clear();
    record.admin_comment.clear();
  }
  return recorded;
}

std::multimap<uint32_t, const JobRecord*> runs_by_id(const JobHistories& jobs) {
  std::multimap<uint32_t, const JobRecord*> runs;
  for (const JobHistory& job : jobs) {
    for (const MeasuredRun& run : job.runs) runs.emplace(run.id, &run);
  }
  return runs;
}

}  // namespace

Recorder::Recorder(SharedState& shared, Billing billing, feed::Problems& problems)
    : shared_(shared), billing_(std::move(billing)), problems_(problems) {
  shared_.writer.write([&](Store& store) { Coverage::begin(store, shared_.time.now()); });
}

feed::RunConsumer::Position Recorder::begin_round(slurm::Database& database, UnixTime now) {
  const auto in_force = shared_.settings.get();
  const Settings& settings = *in_force;
  now_ = now;
  due_ = now - settings.seconds_for_batches(2);
  complete_until_ = std::min(complete_until_, due_);
  charged_until_ = billing_.followed ? billing_.followed() : now;
  if (!accounts_loaded_ ||
      shared_.time.steady() - *accounts_loaded_ >= 5 * settings.batch_interval()) {
    database.require_all_jobs_visible();
    shared_.accounts.set(database.account_tree());
    accounts_loaded_ = shared_.time.steady();
  }
  record_late_reports(database);
  Coverage coverage;
  shared_.writer.write([&](Store& store) { coverage = Coverage::read(store); });
  return {coverage.latest, coverage.earliest};
}

void Recorder::on_runs(slurm::Database& database, const std::vector<JobRun>& runs) {
  std::vector<JobRun> due;
  std::ranges::copy_if(runs, std::back_inserter(due), [&](const JobRun& run) {
    return run.end != 0 && run.end <= due_ && run.state != "RESIZING";
  });
  if (due.empty()) return;
  std::multimap<uint32_t, StoredRun> stored;
  shared_.writer.write([&](Store& store) { stored = stored_runs_of(store, ids_of(due)); });
  std::erase_if(due, [&](const JobRun& run) {
    return find_stored(stored, run.job_id, run.submit, run.end) != nullptr;
  });
  for (auto first = due.begin(); first != due.end();) {
    const auto last = first + std::min<ptrdiff_t>(kJobsAtOnce, due.end() - first);
    record(database, {std::exchange(first, last), last});
  }
}

void Recorder::end_round(std::optional<UnixTime> followed) {
  if (followed) {
    const UnixTime latest = std::min(*followed, std::exchange(complete_until_, INT64_MAX));
    shared_.writer.write([&](Store& store) { Coverage::advance(store, latest); });
  }
  problems_.set("usage", "");
}

/// A report that came in time is removed with its run. So these came late, or belong to a job that
/// still runs on other nodes.
void Recorder::record_late_reports(slurm::Database& database) {
  constexpr int kMostQueries = 20;
  if (!shared_.tariff.get()) return;
  const UnixTime received_by = now_ - shared_.settings.get()->seconds_for_batches(4);
  for (int query = 0; query < kMostQueries; ++query) {
    std::set<uint32_t> ids;
    shared_.writer.write([&](Store& store) {
      if (query == 0) ReportStore::correct_future_times(store, now_);
      ids = ReportStore::jobs_with_news(store, received_by, kJobsAtOnce);
    });
    if (ids.empty()) return;
    std::vector<JobRun> runs = database.runs_of({ids.begin(), ids.end()});
    std::erase_if(runs, [&](const JobRun& run) {
      return run.end == 0 || run.is_incomplete() ||
             !ids.contains(static_cast<uint32_t>(run.job_id));
    });
    const std::set<uint32_t> waiting = runs.empty() ? std::set<uint32_t>() : record(database, runs);
    shared_.writer.write([&](Store& store) {
      ReportStore::postpone(store, waiting, now_);
      ReportStore::mark_seen(store, ids, received_by);
    });
  }
}

JobHistories Recorder::load_with_costs(slurm::Database& database,
                                       const std::vector<JobRun>& runs) const {
  std::map<uint32_t, JobHistories> by_user;
  for (JobHistory& job : combine_records(database.records_with_steps(runs), {}))
    by_user[job.latest().uid].push_back(std::move(job));
  JobHistories all;
  for (auto& [uid, jobs] : by_user) {
    if (billing_.add_costs) billing_.add_costs(jobs);
    std::ranges::move(jobs, std::back_inserter(all));
  }
  return all;
}

/// Whether the run must wait for the controller's billing weights, or for the ledger's charge.
bool Recorder::must_wait_for(const MeasuredRun& run) {
  const bool lacks_charge = run.start != 0 && !run.cost && run.end > charged_until_;
  if (shared_.tariff.get() && !lacks_charge) return false;
  complete_until_ = std::min(complete_until_, run.end - 1);
  return true;
}

std::set<uint32_t> Recorder::record(slurm::Database& database, const std::vector<JobRun>& runs) {
  const JobHistories jobs = load_with_costs(database, runs);
  const std::multimap<uint32_t, const JobRecord*> all_runs = runs_by_id(jobs);
  std::map<std::pair<int64_t, UnixTime>, const JobRun*> wanted;
  for (const JobRun& run : runs) wanted[{run.job_id, run.end}] = &run;
  ReportsByJob reports;
  std::multimap<uint32_t, StoredRun> stored;
  shared_.writer.write([&](Store& store) {
    reports = shared_.reports.find(store, ids_of(runs));
    stored = stored_runs_of(store, ids_of(runs));
  });

  std::vector<Finished> finished;
  std::vector<NodeReport> used_up;
  std::set<uint32_t> waiting;
  for (const auto& [id, record] : all_runs) {
    const auto& run = static_cast<const MeasuredRun&>(*record);
    const auto accounted = wanted.find({id, run.end});
    if (accounted == wanted.end()) continue;
    if (run.end > due_ || must_wait_for(run)) {
      waiting.insert(id);
      continue;
    }
    std::vector<const JobRecord*> same_id;
    for (auto [each, last] = all_runs.equal_range(id); each != last; ++each)
      same_id.push_back(each->second);
    std::vector<NodeReport> own =
        reports_of(run, slurm::expand_hosts(run.nodes), same_id, reports[id]);
    const StoredRun* before = find_stored(stored, id, run.submit, run.end);
    if (before != nullptr && (before->is_settled || own.empty())) {
      std::ranges::move(own, std::back_inserter(used_up));  // An agent has sent them twice.
      continue;
    }
    finished.push_back(finish(run, *accounted->second, std::move(own)));
    if (&run != same_id.back()) finished.back().comment.clear();
  }
  write_comments(database, finished);
  shared_.writer.write([&](Store& store) {
    ReportStore::remove(store, used_up);
    for (const Finished& each : finished) {
      store_run(store, each);
      if (each.is_settled) ReportStore::remove(store, each.reports);
    }
  });
  return waiting;
}

Recorder::Finished Recorder::finish(const MeasuredRun& run, const JobRun& accounted,
                                    std::vector<NodeReport> reports) const {
  Finished finished{{to_recorded(run, accounted.qos), series_of(run, reports)}};
  const std::optional<Measurement>& measured = finished.run.measurement =
      Measurement::of(run, reports);
  if (!measured) return finished;
  // By default, Slurm's accounting does not count GPUs.
  if (accounted.gpus_unknown != 0 && !measured->all_gpus.is_shared)
    finished.run.record.gpus = measured->gpu_count;
  finished.waste =
      waste_of(finished.run, {shared_.nodes.cpus_per_core(reports[0].node), accounted.billing},
               *shared_.tariff.get());
  finished.is_settled =
      measured->node_count >= run.node_count && std::ranges::all_of(reports, &NodeReport::is_final);
  // Someone else's comment is never replaced.
  if (shared_.settings.get()->writes_jobstats_comment && measured->is_complete &&
      without_cancel_note(run.admin_comment).empty())
    finished.comment = jobstats_comment(run, reports);
  finished.reports = std::move(reports);
  return finished;
}

void Recorder::write_comments(slurm::Database& database, const std::vector<Finished>& all) {
  for (const Finished& each : all) {
    if (each.comment.empty()) continue;
    try {
      database.set_admin_comment(each.run.record, each.comment);
      comment_error_.clear();
    } catch (const Error& error) {
      comment_error_.report(fmt::format("usage.jobstats_comment: {}", error.what()));
    }
  }
}

}  // namespace steward::usage
