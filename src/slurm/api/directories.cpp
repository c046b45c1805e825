#include "slurm/api/directories.h"

#include <filesystem>

#include "build_info.h"
#include "core/base/error.h"
#include "core/os/environment.h"
#include "core/os/file.h"
#include "core/os/host.h"

namespace steward::slurm {

std::string own_plugin_directory() {
  const std::filesystem::path programs = directory_of(own_program_path());
  // The packages install the plugins in the last of these directories.
  for (const char* candidate : {"../lib/slurm", build_info::kPluginDirFromBin,
                                build_info::kPluginDir, build_info::kSlurmPluginDir}) {
    const std::filesystem::path directory = (programs / candidate).lexically_normal();
    if (file_exists(directory / "spank_steward.so")) return directory;
  }
  throw Error("cannot find Steward's plugins; they belong in {}", build_info::kPluginDir);
}

std::string program_path() {
  const std::string path =
      fmt::format("{}:{}:{}:/usr/sbin", build_info::kSlurmBinDir, build_info::kSlurmSbinDir,
                  environment_or("PATH", "/usr/bin:/bin"));
  return join(split(path, ":"), ":");  // An empty entry would mean the current directory.
}

}  // namespace steward::slurm
