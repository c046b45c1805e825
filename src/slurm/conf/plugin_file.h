#pragma once

#include <optional>
#include <string_view>

#include "slurm/api/installation.h"

namespace steward::slurm {

/// The Slurm that a plugin was built for, from the number that Slurm itself checks. It reads the
/// file's bytes, since loading a plugin would run it. Nullopt if they are no 64-bit plugin's.
std::optional<Release> release_of_plugin(std::string_view plugin);

}  // namespace steward::slurm
