#pragma once

#include "core/config/section.h"

namespace steward {

/// stewardd reads all of this section. An agent reads only FleetAgentSettings.
extern const Section kFleetSection;

struct FleetAgentSettings {
  Milliseconds interval{0};
  Strings reset_command;

  /// Nullopt if there is no `fleet` section.
  static std::optional<FleetAgentSettings> read(ConfigFiles& files);
};

}  // namespace steward
