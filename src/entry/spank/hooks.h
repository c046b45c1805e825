#pragma once

#include <slurm/slurm_version.h>
#include <sys/types.h>

#include <cerrno>
#include <cstdint>
#include <exception>
#include <span>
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

/// The value of the last `name=value`, or the fallback.
inline std::string_view argument(Arguments arguments, std::string_view name,
                                 std::string_view fallback) {
  for (const std::string_view each : arguments) {
    if (each.starts_with(name) && each.substr(name.size()).starts_with('='))
      fallback = each.substr(name.size() + 1);
  }
  return fallback;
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
