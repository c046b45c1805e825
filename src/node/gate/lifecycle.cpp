#include "node/gate/lifecycle.h"

#include <filesystem>
#include <thread>

#include "core/base/log.h"
#include "core/os/process.h"
#include "node/gate/pbs.h"
#include "node/gate/protocol.h"
#include "node/gate/refusal.h"
#include "node/health/marking.h"
#include "node/health/node_state.h"
#include "node/health/verdict.h"
#include "node/scratch/cleanup.h"
#include "node/scratch/scratch.h"
#include "node/usage/job_notes.h"
#include "slurm/api/host_list.h"
#include "slurm/client/node_jobs.h"

namespace steward::node {
namespace {

namespace fs = std::filesystem;
using health::Status;

/// Why the job cannot run here; nullopt if it can.
using Problem = std::optional<std::string>;

/// The node has been drained, and the rest of the prolog's or epilog's settings are not tried.
struct Drained : Error {
  using Error::Error;
};

/// Applies the node's settings in one prolog or epilog.
class Stage {
 public:
  Stage(const Job& job, std::string_view name, health::TrialLimit limit)
      : job_(job), prefix_(fmt::format("Steward {}: ", name)), trials_(job.node, limit) {}

  /// If the work fails, throws Drained, unless the job may run without this setting.
  template <class Work>
  void execute(const std::string& setting, const Work& work) {
    try {
      work();
      passed_.push_back(setting);
    } catch (const UserCausedError& error) {
      log::error("job {} runs without {}: {}", job_.id, setting, error.what());
    } catch (const std::exception& error) {
      if (drain(setting, trials_.trusts(setting), error)) throw Drained("{}", error.what());
      log::error("job {} runs without {}", job_.id, setting);
    }
  }

  /// No check can tell when such a failure is over, so an administrator must resume the node. A
  /// full disk is the exception, because space is freed when the job that filled it ends.
  bool drain(const std::string& setting, bool is_trusted, const std::exception& error) const {
    log::error("job {}: {}", job_.id, error.what());
    const auto* failed_call = dynamic_cast<const SystemError*>(&error);
    const bool is_full = failed_call != nullptr && failed_call->code == ENOSPC;
    return trials_.drain(setting, is_trusted || is_full, is_full ? kReasonPrefix : prefix_,
                         error.what());
  }

  void finish(const Settings& settings) const { trials_.remember(passed_, settings.names()); }

 private:
  const Job& job_;
  std::string prefix_;
  SettingTrials trials_;
  Strings passed_;
};

/// Only a failed check stops the job. Any other problem is logged.
Problem check_node(const Job& job, const health::Run& checks) {
  if (!checks.settings.is_given) return std::nullopt;
  health::Outcome outcome;
  try {
    outcome = health::run_checks(checks);
    for (const health::Finding& finding : outcome.report.findings) {
      if (finding.result.status < Status::unknown) continue;
      const std::string place =
          finding.line == 0 ? "" : fmt::format("{}:{}: ", checks.settings.file, finding.line);
      log::error("job {}: {}{}: {}", job.id, place, name_of(finding.result.status),
                 finding.summary());
    }
    for (const std::string& note : health::act_on(outcome, checks)) log::error("{}", note);
  } catch (const std::exception& error) {
    log::error("job {}: the node was not checked: {}", job.id, error.what());
  }
  const health::Finding* cause = outcome.report.cause_to_drain();
  return cause == nullptr ? Problem() : cause->summary();
}

void run_hooks(Stage& stage, const std::vector<Hook>& hooks, const Strings& variables) {
  Strings environment = own_environment();
  // Programs trust their TMPDIR, and the job's is a place where its user can plant links.
  std::ranges::copy_if(variables, std::back_inserter(environment),
                       [](const std::string& each) { return !each.starts_with("TMPDIR="); });
  for (const Hook& hook : hooks) {
    stage.execute(hook.name, [&] {
      run_program(hook.command, hook.timeout, {.environment = &environment, .directory = "/"});
    });
  }
}

/// Returns the variables that name the directories.
Strings create_scratch(Stage& stage, const Job& job, const Settings& settings) {
  Strings paths;
  for (const ScratchPattern& pattern : settings.scratch) {
    stage.execute(Settings::name_of(pattern), [&] {
      ScratchArea(pattern.base(), job.node).create(pattern, job);
      paths.push_back(pattern.path(job));
    });
  }
  if (settings.scratch.empty()) return {};
  return {"TMPDIR=" + (paths.empty() ? "" : paths.front()), "STEWARD_SCRATCH=" + join(paths, ":")};
}

void prepare(Stage& stage, const Job& job, const Settings& settings) {
  const std::string directory = job.state_directory();
  fs::create_directories(directory);
  record_bases(job, settings);
  Strings variables = create_scratch(stage, job, settings);
  try {
    if (settings.pbs_environment)
      std::ranges::copy(prepare_pbs_environment(job), std::back_inserter(variables));
  } catch (const Error& error) {
    log::error("job {} runs without PBS_* variables: {}", job.id, error.what());
  }
  write_file(directory + kEnvironmentFile, join(variables, "\n"));
  run_hooks(stage, settings.on_start, variables);
}

Problem prepare_or_drain(const Job& job, const Settings& settings, health::TrialLimit limit) {
  Stage stage(job, "prolog", limit);
  try {
    prepare(stage, job, settings);
    stage.finish(settings);
    return std::nullopt;
  } catch (const Drained& error) {
    return error.what();
  } catch (const std::exception& error) {
    stage.drain("the state directory", true, error);
    return error.what();
  }
}

/// DeferBatch holds a heterogeneous job's script back only for the nodes of its first component.
void await_components(const Job& job) {
  using namespace std::chrono_literals;
  try {
    for (Milliseconds waited{}, pause = 20ms; waited < 120s;
         waited += pause, pause = std::min<Milliseconds>(pause * 2, 1s)) {
      const std::vector<JobRecord> components = slurm::load_job_components(job.id);
      if (components.empty() || !components[0].holds_nodes() ||
          std::none_of(components.begin() + 1, components.end(), slurm::awaits_prolog) ||
          slurm::expand_hosts(components[0].nodes).at(0) != job.node)
        return;
      std::this_thread::sleep_for(pause);
    }
  } catch (const std::exception& error) {
    log::error("job {} does not wait for its other components: {}", job.id, error.what());
  }
}

/// Logs a failure of one step, so that the other steps still run.
template <class Step>
void attempt(const Job& job, std::string_view consequence, const Step& step) {
  try {
    step();
  } catch (const std::exception& error) {
    log::error("job {}: {}: {}", job.id, consequence, error.what());
  }
}

usage::JobNotes notes_for(const Job& job) { return {health::NodeState::directory(), job.node}; }

void start_measuring(const Job& job) {
  attempt(job, "its usage will be measured only in part", [&] {
    notes_for(job).write(job.id, {unix_milliseconds(), steady_seconds(Clock::now()), job.uid,
                                  environment_or("SLURM_JOB_GPUS", "")});
  });
}

void run_end_hooks(const Job& job, const Settings& settings, health::TrialLimit limit) {
  if (settings.on_end.empty()) return;
  Stage stage(job, "epilog", limit);
  run_hooks(stage, settings.on_end, job.state_lines(kEnvironmentFile));
  stage.finish(settings);
}

}  // namespace

bool prolog(const Job& job, const Settings& settings, const health::Run& checks,
            const ResctrlSource& resctrl) {
  forget_refusal(job);
  Problem problem = isolate(job, resctrl, checks.settings.trial_limit);
  if (!problem) problem = check_node(job, checks);
  if (!problem) problem = prepare_or_drain(job, settings, checks.settings.trial_limit);
  if (!problem) {
    if (job.leader == job.id) await_components(job);
    start_measuring(job);
    return true;
  }
  if (refuse(job, *problem)) return true;
  health::NodeState::note_prolog_error(job.node);
  return false;
}

void epilog(const Job& job, const Settings& settings, const health::Run& checks) {
  notes_for(job).remove(job.id);
  const bool was_refused = forget_refusal(job);
  attempt(job, "cannot release its resctrl group; a later sweep will retry",
          [&] { end_isolation(job); });
  if (!file_exists(job.state_directory())) {
    // The controller may have been unreachable when the prolog tried to drain the node.
    if (was_refused) check_node(job, checks);
    return;
  }
  attempt(job, "not every on_end command has succeeded",
          [&] { run_end_hooks(job, settings, checks.settings.trial_limit); });
  attempt(job, "cannot clean up after the job", [&] { release_scratch(job, settings); });
  check_node(job, checks);
}

}  // namespace steward::node
