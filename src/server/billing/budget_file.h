#pragma once

#include <sys/types.h>

#include <string>

// The files through which the controllers get the budget.
namespace steward::billing {

/// The path of a file in the budget rule's directory under StateSaveLocation.
std::string shared_with_controllers(const std::string& slurm_state, std::string_view name);

/// Replaces a file with one that only this process's user and `reader` can read.
void replace_private_file(const std::string& path, std::string_view text, uid_t reader);

}  // namespace steward::billing
