#include "core/config/fleet_section.h"

namespace steward {

const Section kFleetSection("fleet",
                            {"mode", "interval", "at_most", "breaker", "quarantine",
                             "reboot_timeout", "reset_command", "validate", "check_address"},
                            nullptr);

std::optional<FleetAgentSettings> FleetAgentSettings::read(ConfigFiles& files) {
  using namespace std::chrono_literals;
  if (!kFleetSection.is_in(files)) return std::nullopt;
  const Yaml interval = kFleetSection.read_key(files, "interval");
  const Yaml reset = kFleetSection.read_key(files, "reset_command");
  FleetAgentSettings settings{interval.duration_or(30s),
                              reset.texts_or({"nvidia-smi", "--gpu-reset"})};
  if (settings.interval < 200ms || settings.interval > 2min)
    interval.fail("'interval' must be from 200ms to 2m");
  if (settings.reset_command.empty() || settings.reset_command[0].find(' ') != std::string::npos)
    reset.fail("'reset_command' must be a list of words, such as [nvidia-smi, --gpu-reset]");
  return settings;
}

}  // namespace steward
