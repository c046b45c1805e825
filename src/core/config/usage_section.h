#pragma once

#include "core/config/address.h"
#include "core/config/section.h"

namespace steward {

/// stewardd reads all of this section. An agent reads only AgentSettings.
extern const Section kUsageSection;

struct AgentSettings {
  Milliseconds interval{0};
  std::optional<Address> listen;  ///< For Prometheus.

  /// Nullopt if there is no `usage` section.
  static std::optional<AgentSettings> read(ConfigFiles& files);
  bool operator==(const AgentSettings&) const = default;
};

}  // namespace steward
