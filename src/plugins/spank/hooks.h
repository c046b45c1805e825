#pragma once

#include <slurm/slurm_version.h>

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

/// The value of the last `name=value`, or the fallback.
inline std::string_view argument(Arguments arguments, std::string_view name,
                                 std::string_view fallback) {
  for (const std::string_view each : arguments) {
    if (each.starts_with(name) && each.substr(name.size()).starts_with('='))
      fallback = each.substr(name.size() + 1);
  }
  return fallback;
}

/// Lets no exception out, and leaves errno as it was.
template <class Work>
void guarded(const Work& work) noexcept {
  const int errno_before = errno;
  try {
    work();
  } catch (const std::exception& error) {
    slurm_error("steward: %s", error.what());
  }
  errno = errno_before;
}

}  // namespace steward::spank
