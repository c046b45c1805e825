#include <cmath>

#include "core/os/unix_users.h"
#include "server/client/measurements.h"
#include "server/fleet/answers.h"
#include "server/portal/api/routes.h"
#include "server/portal/jobs/job_follower.h"
#include "server/portal/jobs/past_jobs.h"

namespace steward::portal {
namespace {

constexpr size_t kMostRuns = 100;
/// Only the latest runs of a job get their graphs and the faults of their nodes.
constexpr size_t kRunsInDetail = 3;

/// Collects what jobinfo would, but from stewardd's own data wherever that is enough.
class JobLoader {
 public:
  explicit JobLoader(const Call& call)
      : call_(call), sources_(call.sources), id_(job_id_in(call)) {}

  /// Never empty.
  JobHistories load() {
    std::vector<JobRecord> live = from_queue();
    std::vector<JobRecord> past = from_history(live);
    const size_t hidden =
        std::erase_if(past, [&](const JobRecord& run) { return !call_.visibility.shows(run); });
    JobHistories jobs = combine_records(std::move(past), std::move(live));
    choose_submission(jobs);
    if (jobs.empty() && !warning_.empty()) throw Refusal(503, "{}", warning_);
    if (jobs.empty())
      throw Refusal(404, "There is no such job that you may see. {}",
                    id_.tasks.empty() ? "A new job appears within a minute."
                                      : "Slurm may keep no record of a task that never started.");
    if (hidden > 0 && !call_.visibility.shows_charges_of(jobs[0].latest()))
      warning_ = "Runs that have ended are private, so they may be missing here.";
    for (JobHistory& job : jobs) {
      if (job.runs.size() <= kMostRuns) continue;
      job.runs.erase(job.runs.begin(), job.runs.end() - kMostRuns);
      warning_ = fmt::format("Only the latest {} runs are shown.", kMostRuns);
    }
    add_details(jobs);
    return jobs;
  }

  bool is_whole_array(const JobHistories& jobs) const {
    return jobs[0].latest().array_id == id_.number && id_.tasks.size() != 1;
  }
  const std::string& warning() const { return warning_; }

 private:
  static std::pair<uint32_t, UnixTime> key_of(const JobRecord& run) { return {run.id, run.submit}; }

  static std::set<std::pair<uint32_t, UnixTime>> keys_of(const std::vector<JobRecord>& runs) {
    std::set<std::pair<uint32_t, UnixTime>> keys;
    for (const JobRecord& run : runs) keys.insert(key_of(run));
    return keys;
  }

  std::vector<JobRecord> from_queue() const {
    std::vector<JobRecord> found;
    const auto queue = call_.queue();
    for (const auto& job : queue->all) {
      if (!contains(std::array{job->id, job->array_id, job->het_id}, id_.number)) continue;
      if (JobRecord copy = *job; call_.visibility.shows(copy) && copy.narrow_to(id_))
        found.push_back(std::move(copy));
    }
    return found;
  }

  usage::RunPage ask_usage(const usage::RunQuery& query) const {
    return usage::RunPage::deserialize(sources_.usage->find_runs(call_.visibility, query));
  }

  /// Returns false if the agents' records do not have all that is to know of these runs.
  bool replace_by_recorded(std::vector<JobRecord>& runs) {
    if (sources_.usage == nullptr) return runs.empty();
    std::map<std::pair<uint32_t, UnixTime>, JobRecord*> missing;
    std::set<uint32_t> ids;
    for (JobRecord& run : runs) {
      missing[key_of(run)] = &run;
      ids.insert(run.id);
    }
    if (ids.empty()) return true;
    usage::RunPage page =
        ask_usage({.job_ids = {ids.begin(), ids.end()}, .wants_series = wants_series_});
    for (const usage::RunPage::Run& each : page.runs) {
      const bool is_enough =
          each.is_whole_record || (each.measurement && each.measurement->is_complete);
      if (const auto run = missing.find(key_of(each.record)); run != missing.end() && is_enough)
        *missing.extract(run).mapped() = each.record;
    }
    recorded_ = std::move(page.runs);
    return missing.empty();
  }

  /// Whether the history has every run of these jobs that has ended.
  bool has_all_runs(Store& store, const std::vector<JobRecord>& stored,
                    const std::vector<JobRecord>& live) const {
    const JobFollower::Position coverage = JobFollower::read_position(store);
    const bool is_behind =
        sources_.time.now() - coverage.followed > call_.cluster->whole.seconds_until_stale();
    const auto keys = keys_of(stored);
    const auto has_gap = [&](const JobRecord& job) {
      return job.submit < coverage.earliest || (job.is_over() && !keys.contains(key_of(job)));
    };
    return (!stored.empty() || !live.empty()) && !is_behind &&
           static_cast<UnixTime>(call_.number("submit", 1, INT64_MAX).value_or(INT64_MAX)) >=
               coverage.earliest &&
           std::ranges::none_of(stored, has_gap) && std::ranges::none_of(live, has_gap);
  }

  std::vector<JobRecord> from_history(const std::vector<JobRecord>& live) {
    if (!sources_.local.has_accounting) return {};
    const std::unique_ptr<Store> store = sources_.store.reader();
    std::vector<JobRecord> runs = past_runs_of(*store, id_.number);
    std::erase_if(runs, [&](JobRecord& run) { return !run.narrow_to(id_); });
    const auto is_shown = [&](const JobRecord& run) { return call_.visibility.shows(run); };
    if (!runs.empty() && std::ranges::none_of(runs, is_shown)) return runs;
    wants_series_ = runs.size() <= kMostRuns;
    if (replace_by_recorded(runs) && has_all_runs(*store, runs, live)) return runs;
    try {
      std::vector<JobRecord> all =
          *sources_.accounting.records_of(id_, call_.cluster->whole.interval);
      // slurmdbd may have purged some runs.
      const auto answered = keys_of(all);
      std::ranges::copy_if(runs, std::back_inserter(all),
                           [&](const JobRecord& run) { return !answered.contains(key_of(run)); });
      return all;
    } catch (const Error& error) {
      warning_ = fmt::format("Slurm's accounting cannot be read, so figures may be missing: {}",
                             error.what());
      return runs;
    }
  }

  /// Slurm uses its ids again.
  void choose_submission(JobHistories& jobs) const {
    if (const Number submit = call_.number("submit", 1, INT64_MAX))
      std::erase_if(jobs, [&](const JobHistory& job) {
        return job.runs[0].submit > static_cast<UnixTime>(*submit);
      });
    keep_latest_submission(jobs);
  }

  void add_details(JobHistories& jobs) {
    const std::string owner = jobs[0].latest().user.empty()
                                  ? user_name_or_number(jobs[0].latest().uid)
                                  : jobs[0].latest().user;
    const bool is_single = !is_whole_array(jobs);
    if (sources_.usage != nullptr)
      usage::add_measurements(jobs, is_single && wants_series_, std::move(recorded_),
                              [this](const auto& query) { return ask_usage(query); });
    if (sources_.billing != nullptr) {
      const std::unique_ptr<Store> ledger = sources_.billing->reader();
      billing::add_costs(jobs, ledger->cluster(), [&](const billing::CostQuery& query) {
        return billing::find_costs(*ledger, call_.visibility, query);
      });
    }
    const bool shows_faults = sources_.fleet != nullptr && !call_.visibility.hidden.nodes;
    for (JobHistory& job : jobs) {
      for (MeasuredRun& run : job.runs) {
        run.user = owner;
        if (!is_single || &job.runs.back() - &run >= ptrdiff_t{kRunsInDetail}) {
          run.series.reset();
          continue;
        }
        if (shows_faults && run.start != 0 && !run.was_refused())
          run.node_faults =
              fleet::public_faults(*sources_.fleet, fleet::TimelineQuery::for_run(run));
      }
    }
  }

  const Call& call_;
  Sources& sources_;
  const JobId id_;
  std::vector<usage::RunPage::Run> recorded_;
  bool wants_series_ = true;
  std::string warning_;
};

void write_series(const MeasuredRun& run, const JsonMembers& out) {
  out.text("job", run.label());
  out.count("start", run.start);
  out.real("step", run.series->step());
  out.objects("lines", run.series->lines(), [&](const auto& line) {
    const MetricType& type = type_of(line.first.metric);
    out.text("metric", type.name);
    out.text("gpu", line.first.gpu);
    out.json.key("values").array(line.second, [&](const Series::Point& point) {
      point.is_gap() ? out.json.null() : out.json.real(std::round(point.value * 100.0) / 100);
    });
  });
}

}  // namespace

JobId job_id_in(const Call& call) {
  const auto id = JobId::parse(call.subject);
  if (!id || !id->step.empty())
    throw Refusal(400, "{} is not a job's id, such as 12, 12_3 or 12+1.", excerpt(call.subject));
  return *id;
}

http::Page show_job(const Call& call) {
  JobLoader loader(call);
  JobHistories jobs = loader.load();
  std::vector<const MeasuredRun*> with_series;
  for (const JobHistory& job : jobs) {
    for (const MeasuredRun& run : job.runs) {
      if (run.series) with_series.push_back(&run);
    }
  }
  static const metrics::NodeSummary kNoNodes;
  const auto& nodes = call.cluster->whole.nodes.value;
  return json_page([&](const JsonMembers& out) {
    out.json.key("actions").texts(actions_for(jobs, call.caller));
    out.text("warning", loader.warning());
    out.objects("series", with_series, [&](const MeasuredRun* run) { write_series(*run, out); });
    const bool is_whole_array = loader.is_whole_array(jobs);
    call.sources.write_jobs(std::move(jobs), is_whole_array, (nodes ? *nodes : kNoNodes).nodes,
                            call.sources.currency(), out.json.key("reports"));
  });
}

}  // namespace steward::portal
