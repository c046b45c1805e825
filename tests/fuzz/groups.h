#pragma once

#include <stdexcept>
#include <vector>

#include "targets.h"

namespace steward::fuzz {

/// Files that administrators and users write.
std::vector<Target> site_file_targets();
/// Text that Steward, Slurm or the kernel has written.
std::vector<Target> program_output_targets();
/// Requests to stewardd.
std::vector<Target> request_targets();

inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

/// Removes the text before the first separator, and returns it.
inline std::string_view take_until(char separator, std::string_view& input) {
  const std::string_view taken = input.substr(0, input.find(separator));
  input.remove_prefix(std::min(taken.size() + 1, input.size()));
  return taken;
}

}  // namespace steward::fuzz
