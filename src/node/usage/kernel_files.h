#pragma once

#include "core/base/text.h"
#include "core/model/job_spec.h"
#include "core/os/file.h"

// Small files and directories that may disappear at any moment, as those of cgroups and processes
// do. None of these functions throws.
namespace steward::usage {

Fd open_if_there(const std::string& path);
/// Reads from the start each time. Empty if the file is not open, or has been removed.
std::string read_again(const Fd& file);
inline std::string read_if_there(const std::string& path) {
  return read_again(open_if_there(path));
}

Strings names_in(const std::string& directory);
/// The directory and all directories below it.
Strings directories_from(const std::string& directory);

/// The number that follows the first word `name`, as in `anon 4096` or `total=17`.
Number number_after(std::string_view name, std::string_view text);

}  // namespace steward::usage
