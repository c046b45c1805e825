#include "server/fleet/reasons.h"

#include "core/model/drain_reason.h"

namespace steward::fleet {

/// The user who set a reason does not tell: Slurm's daemons, the checks and people may all be root.
Origin origin_of(std::string_view reason) {
  constexpr std::array kPlanned{"Reboot ASAP", "reboot requested", "reboot issued", "Powered down"};
  constexpr std::array kFailures{"Steward: ",
                                 "Steward quarantine: ",
                                 "Steward prolog: ",
                                 "Steward epilog: ",
                                 "Steward resctrl: ",
                                 "NHC:",
                                 "Kill task failed (JobId",
                                 "Low RealMemory",
                                 "Low TmpDisk",
                                 "Low CPUs",
                                 "Low socket*core"};
  constexpr std::array kWholeFailures{"Not responding",        "Node unexpectedly rebooted",
                                      "Kill task failed",      "Prolog error",
                                      "Epilog error",          "batch job complete failure",
                                      "Duplicate jobid",       "ResumeTimeout reached",
                                      "SlurmdSpoolDir is full"};
  const auto begins = [&](std::string_view start) { return reason.starts_with(start); };
  if (begins(kRepairPrefix))
    return reason.find(kRollingCause) == std::string_view::npos ? Origin::failure : Origin::planned;
  if (std::ranges::any_of(kPlanned, begins)) return Origin::planned;
  const bool lacks_gres = begins("gres/") && reason.find(" count ") == reason.find(' ') &&
                          reason.find(' ') != std::string_view::npos;
  return lacks_gres || contains(kWholeFailures, reason) || std::ranges::any_of(kFailures, begins)
             ? Origin::failure
             : Origin::person;
}

std::string plain_reason(std::string_view reason) {
  const size_t end = std::min(reason.find(" : reboot "), reason.find(" : Not responding"));
  return std::string(truncate(reason.substr(0, end), 250));
}

}  // namespace steward::fleet
