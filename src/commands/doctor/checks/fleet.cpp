// Whether Slurm has what the repair of nodes needs.
#include "commands/doctor/check.h"

namespace steward::commands {

void check_fleet(const Host& host, Findings& findings) {
  if (!host.config || !host.config->fleet) return;
  const std::string program = host.setup.conf.value("RebootProgram", "");
  const std::string path = program.substr(0, program.find(' '));
  const std::string fix =
      "set RebootProgram=/usr/sbin/reboot in slurm.conf, and run scontrol reconfigure";
  if (program.empty()) {
    findings.add(host.config->fleet->is_enforced ? Severity::fault : Severity::warning,
                 "no node can be rebooted, because slurm.conf has no RebootProgram", fix);
  } else if (host.setup.is_node && !file_exists(path)) {
    findings.fault(
        fmt::format("this node cannot be rebooted, because it has no {}", printable(path)), fix);
  } else {
    findings.ok("Slurm has a RebootProgram");
  }
  const slurm::SlurmConf& conf = host.setup.conf;
  if (conf.find("SuspendProgram") != nullptr && !conf.lists("SuspendExcStates", "DRAIN"))
    findings.warn("power saving can switch off a node that is in repair or in quarantine",
                  "add DRAIN to SuspendExcStates in slurm.conf (from Slurm 23.02)");
  if (!host.should_run_stewardd()) return;
  for (const fleet::ValidationTest& test : host.config->fleet->tests) {
    if (file_exists(test.script)) check_write_access(host, {test.script}, findings);
  }
}

}  // namespace steward::commands
