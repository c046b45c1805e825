#include "commands/jobinfo/finder.h"

#include <fcntl.h>
#include <unistd.h>

#include <future>
#include <set>

#include "commands/jobinfo/hardware.h"
#include "core/base/duration.h"
#include "core/base/error.h"
#include "core/os/file.h"
#include "core/os/unix_users.h"
#include "slurm/api/installation.h"
#include "slurm/client/other_cluster.h"

namespace steward::jobinfo {
namespace {

using Records = std::vector<JobRecord>;

/// libslurm retries for ten seconds or more. That is too long if accounting shows that the job has
/// ended.
constexpr Milliseconds kTimeoutForEndedJobs = std::chrono::seconds(3);

/// libslurm logs each failure to stderr, which would duplicate our own message.
class StderrSilencer {
 public:
  StderrSilencer() : saved_(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3)) {
    dup2(open_file("/dev/null", O_WRONLY).get(), STDERR_FILENO);
  }
  ~StderrSilencer() { dup2(saved_.get(), STDERR_FILENO); }
  StderrSilencer(const StderrSilencer&) = delete;
  StderrSilencer& operator=(const StderrSilencer&) = delete;

 private:
  Fd saved_;
};

std::future<Records> query_controller(const slurm::JobFilter& filter) {
  std::packaged_task<Records()> task([filter] { return slurm::load_jobs(filter); });
  std::future<Records> answer = task.get_future();
  std::thread(std::move(task)).detach();
  return answer;
}

void add_live_usage(MeasuredRun& run) {
  // libslurm would ask this cluster's nodes of the same names.
  if (slurm::uses_other_cluster()) {
    run.caveat = "What a running job uses is shown only on its own cluster.";
    return;
  }
  if (geteuid() != 0 && geteuid() != run.uid && geteuid() != slurm::slurm_user()) {
    run.caveat = "Only the owner of a running job can see its usage.";
    return;
  }
  try {
    slurm::add_live_usage(run);
  } catch (const Error& error) {
    run.caveat = fmt::format("The usage of the running steps is not available: {}", error.what());
  }
}

void drop_unmeasured_gpu_use(MeasuredRun& run) {
  JobUsage& usage = run.usage;
  if (run.why_no_gpu_data.empty()) return;
  if (usage.most_gpu_memory && usage.most_gpu_memory->amount == 0) usage.most_gpu_memory.reset();
  std::erase_if(usage.gpu_percent_by_node, [](const auto& node) { return node.second == 0; });
}

std::string why_no_usage(const MeasuredRun& run) {
  if (!slurm::seconds_between_samples()) return "Slurm does not measure what jobs use here.";
  if (run.holds_nodes()) return "Nothing has been measured yet.";
  if (!slurm::has_accounting()) return "This cluster keeps no record of what jobs used.";
  return "Slurm's accounting has no usage data for this job.";
}

void measure_run(MeasuredRun& run, const std::string& step, bool is_live) {
  if (run.user.empty()) run.user = cached_user_name(run.uid);
  const std::string caveat_of_record = run.caveat;
  if (is_live && run.holds_nodes() && run.caveat.empty() && slurm::seconds_between_samples())
    add_live_usage(run);
  if (!step.empty()) narrow_to_step(run, step);
  run.usage = JobUsage::of(run);
  drop_unmeasured_gpu_use(run);
  if (run.measurement) run.usage.prefer(*run.measurement, run);
  if (run.usage.is_from_agent) {
    run.caveat = caveat_of_record;
  } else if (run.holds_nodes() && (!is_live || !run.caveat.empty())) {
    // The steps that have ended do not show the efficiency of the whole job.
    run.usage.cpu_efficiency = run.usage.memory_efficiency = std::nullopt;
  } else if (run.start != 0 && !run.usage.cpu_seconds && !run.was_refused() && !run.usage.memory) {
    run.caveat = why_no_usage(run);
  }
}

}  // namespace

Records Finder::query_accounting(const Query& query) {
  if (!slurm::has_accounting() || !accounting_failure_.empty()) return {};
  try {
    const StderrSilencer silencer;
    if (!history_) history_.emplace();
    return query(*history_);
  } catch (const Error& error) {
    accounting_failure_ = error.what();
    return {};
  }
}

std::vector<NodeRecord> Finder::nodes_of(const JobHistories& jobs) {
  std::set<std::string> lists;
  for (const JobHistory& job : jobs) {
    for (const MeasuredRun& run : job.runs) lists.insert(run.nodes);
  }
  lists.erase("");
  if (lists.empty() || !controller_failure_.empty()) return {};
  try {
    // Most jobs have one node, and loading all nodes of a large cluster is expensive for the
    // controller.
    if (lists.size() == 1 && lists.begin()->find_first_of(",[") == std::string::npos)
      return {slurm::load_node_record(*lists.begin())};
    if (!all_nodes_) all_nodes_ = slurm::load_inventory().nodes;
    return *all_nodes_;
  } catch (const Error&) {
    return {};  // For example with PrivateData=nodes. The report works without the nodes.
  }
}

JobHistories Finder::find_matching(const slurm::JobFilter& filter, const Query& query) {
  slurm::start_client();
  std::future<Records> answer;
  if (controller_failure_.empty()) answer = query_controller(filter);
  Records past = query_accounting(query);
  Records present;
  try {
    const bool accounting_suffices =
        filter.id && !past.empty() && std::ranges::all_of(past, &JobRecord::is_over);
    if (answer.valid() && accounting_suffices &&
        answer.wait_for(kTimeoutForEndedJobs) != std::future_status::ready)
      throw Error("the request timed out");
    if (answer.valid()) present = answer.get();
  } catch (const Error& error) {
    controller_failure_ = fmt::format("the controller cannot be reached: {}", error.what());
  }
  if (past.empty() && present.empty() && !warnings().empty())
    throw Error("cannot reach Slurm: {}", join(warnings(), "; "));
  JobHistories jobs = combine_records(std::move(past), std::move(present));
  for (JobHistory& job : jobs) {
    if (MeasuredRun& run = job.runs.back();
        controller_failure_.empty() && !run.is_over() && !run.is_in_controller)
      run.caveat =
          "The controller no longer has this job, so the accounting record is out of date.";
  }
  add_hardware(jobs, nodes_of(jobs));
  return jobs;
}

JobHistories Finder::find(const JobId& id) {
  const bool may_be_whole_array = id.tasks.empty() && !id.component && id.step.empty();
  JobHistories jobs = find_matching({.id = id}, [&](slurm::History& history) {
    const auto ask_since = [&](UnixTime time) { return history.of_array(id.number, time); };
    auto all = recorded_ != nullptr && may_be_whole_array
                   ? recorded_->find({.array_id = id.number}, history, ask_since)
                   : std::nullopt;
    return all ? *std::move(all) : history.of_job(id);
  });
  keep_latest_submission(jobs);
  return jobs;
}

JobHistories Finder::find(const Sluid& sluid) {
  slurm::start_client();
  Records named =
      query_accounting([&](slurm::History& history) { return history.of_sluid(sluid.value); });
  if (named.empty()) {
    if (auto current = slurm::load_job_by_sluid(sluid.value)) named.push_back(std::move(*current));
  }
  if (named.empty() && !warnings().empty())
    throw Error("cannot reach Slurm: {}", join(warnings(), "; "));
  if (named.empty()) return {};
  const JobRecord& wanted = named[0];
  const JobId id = wanted.own_id();
  JobHistories jobs =
      find_matching({.id = id}, [&](slurm::History& history) { return history.of_job(id); });
  // Other jobs may have had the same number.
  std::erase_if(jobs, [&](const JobHistory& job) {
    return job.latest().id != wanted.id || wanted.submit < job.runs[0].submit ||
           wanted.submit > std::max(job.latest().submit, job.latest().end);
  });
  return jobs;
}

JobHistories Finder::of_user(uint32_t uid, UnixTime since) {
  JobHistories jobs = find_matching({.uid = uid}, [&](slurm::History& history) {
    const auto ask_since = [&](UnixTime time) { return history.of_user(uid, time); };
    auto all = recorded_ != nullptr
                   ? recorded_->find({.uid = uid, .since = since}, history, ask_since)
                   : std::nullopt;
    return all ? *std::move(all) : ask_since(since);
  });
  std::erase_if(jobs, [&](const JobHistory& job) {
    return job.latest().uid != uid || (job.latest().is_over() && job.latest().end < since);
  });
  return jobs;
}

Strings Finder::warnings() const {
  Strings failures{accounting_failure_, controller_failure_};
  std::erase(failures, "");
  return failures;
}

void measure(JobHistories& jobs, const std::string& step, bool is_live) {
  for (JobHistory& job : jobs) {
    for (MeasuredRun& run : job.runs) measure_run(run, step, is_live);
    if (!step.empty())
      std::erase_if(job.runs, [](const MeasuredRun& run) { return run.steps.empty(); });
  }
  std::erase_if(jobs, [](const JobHistory& job) { return job.runs.empty(); });
}

}  // namespace steward::jobinfo
