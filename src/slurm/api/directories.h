#pragma once

#include <string>

namespace steward::slurm {

/// Where this program's own plugins are: in the build tree, or wherever they were installed.
std::string own_plugin_directory();

/// The directories of the Slurm that this was built for, then PATH's, then /usr/sbin.
std::string program_path();

}  // namespace steward::slurm
