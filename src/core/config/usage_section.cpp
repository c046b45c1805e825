#include "core/config/usage_section.h"

namespace steward {

const Section kUsageSection("usage",
                            {"interval", "listen", "keep", "check_address", "jobstats_comment",
                             "actions", "weekly_summary"},
                            nullptr);

std::optional<AgentSettings> AgentSettings::read(ConfigFiles& files) {
  using namespace std::chrono_literals;
  if (!kUsageSection.is_in(files)) return std::nullopt;
  const Yaml interval = kUsageSection.read_key(files, "interval");
  AgentSettings settings{interval.duration_or(10s)};
  if (settings.interval < 200ms || settings.interval > 5min)
    interval.fail("'interval' must be from 200ms to 5m");
  if (const Yaml listen = kUsageSection.read_key(files, "listen"))
    settings.listen = Address::read(listen);
  return settings;
}

}  // namespace steward
