#include "node/lifecycle.h"

#include <filesystem>
#include <set>

#include "base/log.h"
#include "base/process.h"
#include "health/marking.h"
#include "health/processes.h"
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
  if (paths.empty()) return {};
  return {"TMPDIR=" + paths.front(), "STEWARD_SCRATCH=" + join(paths, ":")};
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

/// With a step here it is alive, which spares the controller a question. Unknown is not ended.
bool has_ended(const std::string& node, uint32_t job_id, uint32_t restarts) {
  const std::string title = fmt::format("slurmstepd: [{}.", job_id);
  for (health::Process& process : health::processes()) {
    if (process.state().name == "slurmstepd" && process.command().starts_with(title)) return false;
  }
  const slurm::JobOutline job = slurm::load_job_outline(job_id);
  return !job.is_active || job.restarts > restarts ||
         !contains(slurm::expand_hosts(job.nodes), node);
}

}  // namespace

bool prolog(const Job& job, const Settings& settings, const health::Run& checks) {
  if (!passes_checks(job, checks)) return false;
  try {
    prepare(job, settings);
    return true;
  } catch (const std::exception& error) {
    drain_for_good(job, "prolog", error.what());
    return false;
  }
}

void epilog(const Job& job, const Settings& settings, const health::Run& checks) {
  const std::string folder = job.state_folder();
  if (!file_exists(folder)) return;
  try {
    run_hooks(settings.on_end, lines_in(folder + kEnvironmentFile));
  } catch (const Error& error) {
    drain_for_good(job, "epilog", error.what());
  }
  const bool keeps = job.has_failed && settings.keep_failed.count() > 0;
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
  for (const std::string& base : bases_of(settings)) {
    if (!ScratchArea::is_in_use(base)) continue;
    ScratchArea(base, node).sweep([&](uint32_t job_id, uint32_t restarts) {
      if (!has_ended(node, job_id, restarts)) return false;
      fs::remove_all(Job{.id = job_id, .node = node}.state_folder());
      return true;
    });
  }
}

}  // namespace steward::node
