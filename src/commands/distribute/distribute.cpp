// Hands the configuration to the nodes and login hosts of a configless site.
#include <sys/stat.h>

#include "commands/commands.h"
#include "commands/distribute/node_files.h"
#include "core/os/process.h"
#include "slurm/api/directories.h"
#include "slurm/api/installation.h"

namespace steward::commands {

int distribute(const std::string& config, bool reconfigures) {
  const SlurmSetup setup = SlurmSetup::read(slurm::slurm_conf_path());
  if (!setup.is_controller) throw Error("run this on the controller's host");
  if (!setup.conf.lists("SlurmctldParameters", "enable_configless"))
    throw Error("{} lacks SlurmctldParameters=enable_configless, so Slurm hands out no files",
                setup.conf.path);
  if (check(config) != 0) return 1;

  const NodeFiles found = NodeFiles::of(config, setup);
  const std::string path = setup.conf_file(Bundle::kFileName);
  umask(022);  // slurmctld does not start if it cannot read an included file.
  replace_file(path, found.bundle.text());
  fmt::print("{} holds:\n", path);
  for (const auto& [name, file] : found.bundle.files) fmt::print("  {}\n", printable(name));
  for (const std::string& other : found.left_out)
    fmt::print(
        "Each node needs its own {}, because it is not named by a fixed path relative to {}.\n",
        printable(other), name_in(config));
  if (setup.conf.all("SlurmctldHost").size() > 1)
    fmt::print("A backup controller needs this file too, in the same way as slurm.conf.\n");

  if (!is_bundle_included(setup)) {
    fmt::print("Add this line to {}, and then run 'scontrol reconfigure':\n  Include {}\n",
               file_to_include_bundle(setup), Bundle::kFileName);
  } else if (reconfigures) {
    setenv("PATH", slurm::program_path().c_str(), 1);
    run_program({"scontrol", "reconfigure"}, std::chrono::minutes(5));
    fmt::print("Slurm is sending it to the nodes.\n");
  } else {
    fmt::print("The nodes get it at the next 'scontrol reconfigure'.\n");
  }
  return 0;
}

}  // namespace steward::commands
