#include "node/lifecycle.h"

#include <filesystem>
#include <set>
#include <thread>

#include "base/log.h"
#include "base/process.h"
#include "health/marking.h"
#include "node/pbs.h"
#include "node/protocol.h"
#include "node/scratch.h"
#include "slurm/nodes.h"

namespace steward::node {
namespace {

namespace fs = std::filesystem;
using health::Status;

/// In a job's state folder.
constexpr const char* kBasesFile = "/bases";

/// Unlike a failed check, nothing can tell when this is over, so an administrator resumes the node.
void drain_for_good(const Job& job, std::string_view stage, std::string_view cause) {
  log::error("job {}: {}: {}", job.id, stage, cause);
  log::error("{}", health::drain(job.node, fmt::format("Steward {}: {}", stage, printable(cause))));
}

/// Only a failure counts against the node. All else that is amiss is logged.
bool passes_checks(const Job& job, const health::Run& checks) {
  if (!checks.settings.is_given) return true;
  try {
    const health::Outcome outcome = health::run_checks(checks);
    for (const health::Finding& finding : outcome.report.findings) {
      if (finding.result.status < Status::unknown) continue;
      log::error("job {}: {}:{}: {}: {}", job.id, checks.settings.file, finding.line,
                 name_of(finding.result.status), finding.summary());
    }
    const health::Finding* cause = outcome.report.cause_to_drain();
    if (cause == nullptr) return true;
    log::error("{}", health::drain(job.node, std::string(health::kOurLeader) + cause->summary()));
    return false;
  } catch (const Error& error) {
    log::error("job {}: the node was not checked: {}", job.id, error.what());
    return true;
  }
}

void run_hooks(const std::vector<Hook>& hooks, const Strings& variables) {
  Strings environment = own_environment();
  environment.insert(environment.end(), variables.begin(), variables.end());
  for (const Hook& hook : hooks)
    run_program(hook.command, hook.timeout, {.environment = &environment, .folder = "/"});
}

Strings lines_in(const std::string& path) {
  const std::string text = file_exists(path) ? read_file(path, size_t{1} << 20) : "";
  const std::vector<std::string_view> lines = split(text, "\n");
  return {lines.begin(), lines.end()};
}

std::set<std::string> bases_of(const Settings& settings) {
  std::set<std::string> bases;
  for (const ScratchPattern& pattern : settings.scratch) bases.insert(pattern.base());
  return bases;
}

/// Returns the variables that name the folders.
Strings create_scratch(const Job& job, const Settings& settings) {
  Strings paths;
  for (const ScratchPattern& pattern : settings.scratch) {
    try {
      ScratchArea(pattern.base(), job.node).create(pattern, job);
      paths.push_back(pattern.path(job));
    } catch (const Obstacle& obstacle) {
      log::error("job {} goes without {}: {}", job.id, pattern.path(job), obstacle.what());
    }
  }
  if (settings.scratch.empty()) return {};
  return {"TMPDIR=" + (paths.empty() ? "" : paths.front()), "STEWARD_SCRATCH=" + join(paths, ":")};
}

void prepare(const Job& job, const Settings& settings) {
  const std::string folder = job.state_folder();
  fs::create_directories(folder);
  // The epilog goes by this, as the configuration may have changed by then.
  write_file(folder + kBasesFile, join(bases_of(settings), "\n"));
  Strings variables = create_scratch(job, settings);
  try {
    if (settings.pbs_environment)
      std::ranges::copy(prepare_pbs_environment(job), std::back_inserter(variables));
  } catch (const Error& error) {
    log::error("job {} goes without PBS_* variables: {}", job.id, error.what());
  }
  write_file(folder + kEnvironmentFile, join(variables, "\n"));
  run_hooks(settings.on_start, variables);
}

bool gets_ready(const Job& job, const Settings& settings) {
  try {
    prepare(job, settings);
    return true;
  } catch (const std::exception& error) {
    // A full disk mends itself when the job that filled it ends.
    const auto* failed_call = dynamic_cast<const SystemError*>(&error);
    if (failed_call != nullptr && failed_call->code == ENOSPC) {
      log::error(
          "{}", health::drain(job.node, std::string(health::kOurLeader) + printable(error.what())));
    } else {
      drain_for_good(job, "prolog", error.what());
    }
    return false;
  }
}

/// slurmd reports a prolog as done, and only then as failed. In between the controller would start
/// the job on its other nodes. Returns true if the job is cancelled, and the prolog must then not
/// fail: slurmd would try for ever to cancel it too, and drain the node again with each try.
bool stop_elsewhere(const Job& job) {
  const uint32_t id = job.leader == 0 ? job.id : job.leader;
  try {
    if (slurm::requeue_job(id) || (job.leader == 0 && job.node_count == 1)) return false;
    slurm::cancel_job(
        id, fmt::format("Node {} is not fit to run the job. Please submit it again.", job.node));
    return true;
  } catch (const Error& error) {
    log::error("job {} is left to Slurm to stop: {}", job.id, error.what());
    return false;
  }
}

/// DeferBatch holds a heterogeneous job's script back only for the nodes of its first component.
void await_components(const Job& job) {
  using namespace std::chrono_literals;
  try {
    for (Milliseconds waited{}, pause = 20ms; waited < 120s;
         waited += pause, pause = std::min<Milliseconds>(pause * 2, 1s)) {
      const slurm::JobOutline now = slurm::load_job_outline(job.id);
      if (!now.is_running || !now.awaits_components ||
          slurm::expand_hosts(now.nodes).at(0) != job.node)
        return;
      std::this_thread::sleep_for(pause);
    }
  } catch (const std::exception& error) {
    log::error("job {} does not wait for its other components: {}", job.id, error.what());
  }
}

/// A job that has run out of time has the exit code 0 here. If in doubt, its files are kept.
bool has_failed(const Job& job) {
  try {
    return job.has_failed || slurm::load_job_outline(job.id).has_failed;
  } catch (const Error& error) {
    log::error("job {}: cannot find out how it ended: {}", job.id, error.what());
    return true;
  }
}

}  // namespace

bool prolog(const Job& job, const Settings& settings, const health::Run& checks,
            const ResctrlSource& resctrl) {
  if (isolate(job, resctrl) && passes_checks(job, checks) && gets_ready(job, settings)) {
    if (job.leader == job.id) await_components(job);
    return true;
  }
  return stop_elsewhere(job);
}

void epilog(const Job& job, const Settings& settings, const health::Run& checks) {
  end_isolation(job);
  const std::string folder = job.state_folder();
  if (!file_exists(folder)) return;
  try {
    run_hooks(settings.on_end, lines_in(folder + kEnvironmentFile));
  } catch (const Error& error) {
    drain_for_good(job, "epilog", error.what());
  }
  const bool keeps = settings.keep_failed.count() > 0 && has_failed(job);
  const time_t keep_until = keeps ? std::time(nullptr) + settings.keep_failed.count() / 1000 : 0;
  for (const std::string& base : lines_in(folder + kBasesFile)) {
    try {
      if (ScratchArea::is_in_use(base)) ScratchArea(base, job.node).release(job.id, keep_until);
    } catch (const Error& error) {
      log::error("job {}: its scratch is left to a later sweep: {}", job.id, error.what());
    }
  }
  fs::remove_all(folder);
  passes_checks(job, checks);
}

void sweep(const std::string& node, const Settings& settings) {
  const auto expiry_of = [&](uint32_t job_id, uint32_t restarts) -> time_t {
    // Its epilog may be on its way, as when the job has given this node up.
    constexpr time_t kForAnEpilog = 3600;
    const Job job{.id = job_id, .restarts = restarts, .node = node};
    if (!has_ended(job)) return 0;
    return std::time(nullptr) + (file_exists(job.state_folder()) ? kForAnEpilog : 0);
  };
  for (const std::string& base : bases_of(settings)) {
    if (!ScratchArea::is_in_use(base)) continue;
    for (const uint32_t job_id : ScratchArea(base, node).sweep(expiry_of))
      fs::remove_all(Job{.id = job_id, .node = node}.state_folder());
  }
}

}  // namespace steward::node
