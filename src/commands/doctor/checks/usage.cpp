// Whether Slurm puts jobs into the cgroups that steward-agent reads.
#include "commands/doctor/check.h"

namespace steward::commands {

void check_usage(const Host& host, Findings& findings) {
  if (!host.config || !host.config->usage || !host.setup.is_node) return;
  const auto uses_cgroups = [&](std::string_view key, std::string_view fallback) {
    return host.setup.conf.value(key, fallback).find("cgroup") != std::string::npos;
  };
  const bool has_version_2 = file_exists("/sys/fs/cgroup/cgroup.controllers");
  if (uses_cgroups("JobAcctGatherType", "") ||
      (has_version_2 && uses_cgroups("ProctrackType", "proctrack/cgroup"))) {
    findings.ok("Slurm puts jobs into cgroups that steward-agent can read");
  } else {
    findings.fault(
        "steward-agent cannot measure CPU time or memory, because Slurm makes no cgroups for that",
        "set JobAcctGatherType=jobacct_gather/cgroup in slurm.conf, and restart Slurm's daemons");
  }
}

}  // namespace steward::commands
