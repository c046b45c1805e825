// Whether the hosts of a configless site have the controller's configuration.
#include "commands/distribute/node_files.h"
#include "commands/doctor/check.h"

namespace steward::commands {
namespace {

void check_bundle_on_controller(const Host& host, const std::string& path, Findings& findings) {
  if (!host.config || !host.has_config_file()) return;
  if (!is_bundle_included(host.setup)) {
    const Features& used = host.features;
    if (used.health || used.node || used.resctrl)
      findings.warn("Slurm does not hand out steward.yaml, so each node needs its own copy",
                    "steward distribute");
  } else if (read_file(path, Bundle::kLargest) !=
             NodeFiles::of(host.config_path, host.setup).bundle.text()) {
    findings.warn(fmt::format("the configuration has changed since {} was written", path),
                  "steward distribute");
  } else {
    findings.ok(path + " is up to date");
  }
}

void check_bundle_on_node(const Host& host, const std::string& path, Findings& findings) {
  if (host.config_path != unpacked_config_path() && host.has_config_file()) {
    findings.warn(
        fmt::format("this node uses its own {}, and not the controller's", host.config_path),
        "remove that file, unless this node must differ");
    return;
  }
  for (const auto& [name, file] : Bundle::parse(read_file(path, Bundle::kLargest), path).files) {
    const std::string copy = path_beside(unpacked_config_path(), name);
    if (file_exists(copy) && read_file(copy, Bundle::kLargest) == file.bytes) continue;
    findings.warn(fmt::format("this node has not unpacked {} yet", path),
                  "run 'steward health --dry-run' as root, which unpacks it or says why it cannot");
    return;
  }
  findings.ok("this node has the configuration that the controller handed out");
}

}  // namespace

void check_bundle(const Host& host, Findings& findings) {
  if (!host.setup.conf.lists("SlurmctldParameters", "enable_configless")) return;
  const std::string path = host.setup.conf_file(Bundle::kFileName);
  const bool is_fetched = host.setup.conf.path.starts_with("/run/slurm/");
  try {
    if (host.setup.is_controller && !is_fetched) {
      check_bundle_on_controller(host, path, findings);
    } else if (host.setup.is_node && file_exists(path)) {
      check_bundle_on_node(host, path, findings);
    }
  } catch (const Error& error) {
    findings.fault(error.what(),
                   "remove that cause, and run 'steward distribute' on the controller");
  }
}

}  // namespace steward::commands
