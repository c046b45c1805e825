#include "node/lifecycle.h"

#include <filesystem>
#include <thread>

#include "base/log.h"
#include "base/process.h"
#include "health/marking.h"
#include "health/node_state.h"
#include "health/verdict.h"
#include "node/pbs.h"
#include "node/protocol.h"
#include "node/refusal.h"
#include "node/scratch.h"
#include "node/sweep.h"
#include "slurm/nodes.h"

namespace steward::node {
namespace {

namespace fs = std::filesystem;
using health::Status;

/// Why the job cannot run here.
using Objection = std::optional<std::string>;

/// In a job's state folder.
constexpr const char* kBasesFile = "/bases";

/// Unlike a failed check, nothing can tell when this is over, so an administrator resumes the node.
void drain_for_good(const Job& job, std::string_view stage, std::string_view cause) {
  log::error("job {}: {}: {}", job.id, stage, cause);
  log::error("{}", health::drain(job.node, fmt::format("Steward {}: {}", stage, printable(cause))));
}

/// Only a failure counts against the node. Any other trouble is logged.
Objection check_node(const Job& job, const health::Run& checks) {
  if (!checks.settings.is_given) return std::nullopt;
  health::Outcome outcome;
  try {
    outcome = health::run_checks(checks);
    for (const health::Finding& finding : outcome.report.findings) {
      if (finding.result.status < Status::unknown) continue;
      log::error("job {}: {}:{}: {}: {}", job.id, checks.settings.file, finding.line,
                 name_of(finding.result.status), finding.summary());
    }
    for (const std::string& note : health::act_on(outcome, checks)) log::error("{}", note);
  } catch (const std::exception& error) {
    log::error("job {}: the node was not checked: {}", job.id, error.what());
  }
  const health::Finding* cause = outcome.report.cause_to_drain();
  return cause == nullptr ? Objection() : cause->summary();
}

void run_hooks(const std::vector<Hook>& hooks, const Strings& variables) {
  Strings environment = own_environment();
  // Programs trust their TMPDIR, and the job's is a place where its user can plant links.
  std::ranges::copy_if(variables, std::back_inserter(environment),
                       [](const std::string& each) { return !each.starts_with("TMPDIR="); });
  for (const Hook& hook : hooks)
    run_program(hook.command, hook.timeout, {.environment = &environment, .folder = "/"});
}

Strings lines_in(const std::string& path) {
  const std::string text = file_exists(path) ? read_file(path, size_t{1} << 20) : "";
  const std::vector<std::string_view> lines = split(text, "\n");
  return {lines.begin(), lines.end()};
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
  write_file(folder + kBasesFile, join(settings.bases(), "\n"));
  remember_bases(job.node, settings);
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

Objection get_ready(const Job& job, const Settings& settings) {
  try {
    prepare(job, settings);
    return std::nullopt;
  } catch (const std::exception& error) {
    // A full disk has room again when the job that filled it ends.
    const auto* failed_call = dynamic_cast<const SystemError*>(&error);
    if (failed_call != nullptr && failed_call->code == ENOSPC) {
      log::error(
          "{}", health::drain(job.node, std::string(health::kOurLeader) + printable(error.what())));
    } else {
      drain_for_good(job, "prolog", error.what());
    }
    return error.what();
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

/// One step that fails must not keep the epilog from the others.
template <class Step>
void attempt(const Job& job, std::string_view consequence, const Step& step) {
  try {
    step();
  } catch (const std::exception& error) {
    log::error("job {}: {}: {}", job.id, consequence, error.what());
  }
}

void run_end_hooks(const Job& job, const Settings& settings) {
  try {
    run_hooks(settings.on_end, lines_in(job.state_folder() + kEnvironmentFile));
  } catch (const std::exception& error) {
    drain_for_good(job, "epilog", error.what());
  }
}

void release_scratch(const Job& job, const Settings& settings) {
  const bool keeps = settings.keep_failed.count() > 0 && has_failed(job);
  const time_t keep_until = keeps ? std::time(nullptr) + settings.keep_failed.count() / 1000 : 0;
  for (const std::string& base : lines_in(job.state_folder() + kBasesFile)) {
    attempt(job, "its scratch is left to a later sweep", [&] {
      if (ScratchArea::is_in_use(base)) ScratchArea(base, job.node).release(job.id, keep_until);
    });
  }
  fs::remove_all(job.state_folder());
}

}  // namespace

bool prolog(const Job& job, const Settings& settings, const health::Run& checks,
            const ResctrlSource& resctrl) {
  forget_refusal(job);
  Objection objection = isolate(job, resctrl);
  if (!objection) objection = check_node(job, checks);
  if (!objection) objection = get_ready(job, settings);
  if (!objection) {
    if (job.leader == job.id) await_components(job);
    return true;
  }
  if (refuse(job, *objection)) return true;
  health::NodeState::note_prolog_error(job.node, true);
  return false;
}

void epilog(const Job& job, const Settings& settings, const health::Run& checks) {
  forget_refusal(job);
  attempt(job, "its resctrl group is left to a later sweep", [&] { end_isolation(job); });
  if (!file_exists(job.state_folder())) return;
  run_end_hooks(job, settings);
  attempt(job, "cannot clear up after it", [&] { release_scratch(job, settings); });
  check_node(job, checks);
}

}  // namespace steward::node
