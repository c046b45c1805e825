#pragma once

#include <slurm/slurm.h>
#include <sys/types.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <span>
#include <string>
#include <string_view>

extern "C" {
#include <slurm/spank.h>
}

namespace steward::spank {

/// What follows the plugin's path in plugstack.conf.
using Arguments = std::span<char* const>;

/// In a task, as its user: adds the variables that the prolog has left for the job.
void set_task_environment(spank_t spank, Arguments arguments) noexcept;

/// In a task: if the prolog has refused the job, exits.
void end_task_if_refused(spank_t spank, Arguments arguments) noexcept;

/// Whether this node has set up groups for its jobs.
bool confines_jobs(Arguments arguments) noexcept;
/// In slurmstepd's main thread, whose tasks inherit the group. False if the step must fail at once.
bool confine_step(spank_t spank, Arguments arguments) noexcept;
/// In a task: if the step could not be confined, tells the user why and exits.
void end_task_unless_confined() noexcept;
/// In the extern step: moves each thread of the process into the step's group. False if that
/// failed.
bool adopt(pid_t pid) noexcept;

/// In slurmstepd, as root.
void on_task_start(spank_t spank, Arguments arguments) noexcept;
void on_task_end(spank_t spank, Arguments arguments) noexcept;

/// The step that a slurmstepd serves.
struct Step {
  uint32_t job = 0;
  uint32_t id = 0;
  const char* node = "";

  static Step of(spank_t spank) noexcept {
    Step step;
    spank_get_item(spank, S_JOB_ID, &step.job);
    spank_get_item(spank, S_JOB_STEPID, &step.id);
    // This reads slurmstepd's own environment, because the user controls the step's environment.
    if (const char* name = std::getenv("SLURMD_NODENAME")) step.node = name;
    return step;
  }

  std::string name() const {
    if (id == SLURM_BATCH_SCRIPT) return "batch";
    if (id == SLURM_EXTERN_CONT) return "extern";
    return id == SLURM_INTERACTIVE_STEP ? "interactive" : std::to_string(id);
  }
};

/// The value of the last `name=value`, or the fallback.
inline std::string_view argument(Arguments arguments, std::string_view name,
                                 std::string_view fallback) {
  for (const std::string_view each : arguments) {
    if (each.starts_with(name) && each.substr(name.size()).starts_with('='))
      fallback = each.substr(name.size() + 1);
  }
  return fallback;
}

inline std::string state_directory(Arguments arguments) {
  return std::string(argument(arguments, "state", "/run/steward"));
}

/// Logs any exception of the work, and preserves errno. Returns false if the work threw.
template <class Work>
bool guarded(const Work& work) noexcept {
  const int errno_before = errno;
  bool is_done = false;
  try {
    work();
    is_done = true;
  } catch (const std::exception& error) {
    slurm_error("steward: %s", error.what());
  }
  errno = errno_before;
  return is_done;
}

}  // namespace steward::spank
