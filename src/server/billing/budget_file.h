#pragma once

#include <sys/types.h>

#include <string>

// Where the budget's snapshot goes.
namespace steward::billing {

/// A file in the directory under StateSaveLocation that the budget rule keeps.
std::string shared_with_controllers(std::string_view name);

/// Replaces a file with one that only this process's user and `reader` can read.
void replace_private_file(const std::string& path, std::string_view text, uid_t reader);

}  // namespace steward::billing
