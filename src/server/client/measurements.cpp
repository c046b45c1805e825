#include "server/client/measurements.h"

#include "slurm/api/host_list.h"

namespace steward::usage {
namespace {

void add_from_reports(JobHistory& job, std::span<const NodeReport> reports, bool wants_series) {
  std::vector<const JobRecord*> all_runs;
  all_runs.reserve(job.runs.size());
  for (const MeasuredRun& run : job.runs) all_runs.push_back(&run);
  for (MeasuredRun& run : job.runs) {
    // These reports are newer than a run that was recorded while some of its nodes were silent.
    const std::vector<NodeReport> own =
        reports_of(run, slurm::expand_hosts(run.nodes), all_runs, reports);
    std::optional<Measurement> found = Measurement::of(run, own);
    if (!found || (run.measurement && run.measurement->is_complete)) continue;
    run.measurement = std::make_shared<Measurement>(*std::move(found));
    if (wants_series) run.series = std::make_shared<Series>(series_of(run, own));
  }
}

/// Returns the ids of the jobs that have a started run which is not among `recorded`.
std::vector<uint32_t> add_from_recorded(JobHistories& jobs, std::span<RunPage::Run> recorded) {
  std::map<std::pair<uint32_t, UnixTime>, RunPage::Run*> by_key;
  for (RunPage::Run& each : recorded) by_key[{each.record.id, each.record.submit}] = &each;
  std::vector<uint32_t> others;
  for (JobHistory& job : jobs) {
    for (MeasuredRun& run : job.runs) {
      const auto found = by_key.find({run.id, run.submit});
      if (found == by_key.end() && run.start != 0 && (others.empty() || others.back() != run.id))
        others.push_back(run.id);
      if (found == by_key.end() || !found->second->measurement) continue;
      RunPage::Run& own = *found->second;
      run.measurement =
          std::make_shared<Measurement>(*std::exchange(own.measurement, std::nullopt));
      if (!own.series.empty()) run.series = std::make_shared<Series>(Series::unpack(own.series));
    }
  }
  return others;
}

}  // namespace

void add_measurements(JobHistories& jobs, bool wants_series, std::vector<RunPage::Run> at_hand,
                      const std::function<RunPage(const RunQuery&)>& ask) {
  const std::vector<uint32_t> ids = add_from_recorded(jobs, at_hand);
  for (auto first = ids.begin(); first != ids.end();) {
    const auto last = first + std::min<ptrdiff_t>(RunQuery::kMostIds, ids.end() - first);
    RunPage page = ask({.job_ids = {std::exchange(first, last), last},
                        .uid = jobs[0].latest().uid,
                        .wants_series = wants_series});
    add_from_recorded(jobs, page.runs);
    std::map<uint32_t, std::vector<NodeReport>> reports;
    for (NodeReport& report : page.reports) reports[report.job_id].push_back(std::move(report));
    for (JobHistory& job : jobs) {
      if (const auto found = reports.find(job.latest().id); found != reports.end())
        add_from_reports(job, found->second, wants_series);
    }
  }
}

}  // namespace steward::usage
