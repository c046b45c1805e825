#pragma once

#include <optional>
#include <set>
#include <string_view>

#include "slurm/api/installation.h"

namespace steward::slurm {

/// The Slurm release that a plugin was built for, from the symbol that Slurm itself checks.
/// `plugin` is the file's content, because loading a plugin would run its code. Nullopt if the file
/// is not a 64-bit plugin.
std::optional<Release> release_of_plugin(std::string_view plugin);

/// The symbols that a program or library defines for others. `file` is its content.
std::set<std::string, std::less<>> exported_symbols(std::string_view file);

}  // namespace steward::slurm
