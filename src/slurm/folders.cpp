#include "slurm/folders.h"

#include <filesystem>

#include "base/config.h"
#include "base/host.h"

namespace steward::slurm {

std::string own_plugin_folder() {
  const std::filesystem::path programs = folder_of(own_program());
  // The last is where the packages put them.
  for (const char* candidate : {"../lib/slurm", STEWARD_PLUGIN_DIR_FROM_BIN, STEWARD_PLUGIN_DIR,
                                STEWARD_SLURM_PLUGIN_DIR}) {
    const std::filesystem::path folder = (programs / candidate).lexically_normal();
    if (file_exists(folder / "spank_steward.so")) return folder;
  }
  throw Error("cannot find Steward's plugins; they belong in {}", STEWARD_PLUGIN_DIR);
}

std::string program_path() {
  return join(split(STEWARD_SLURM_BIN_DIR ":" STEWARD_SLURM_SBIN_DIR ":" +
                        environment_or("PATH", "/usr/bin:/bin") + ":/usr/sbin",
                    ":"),
              ":");
}

}  // namespace steward::slurm
