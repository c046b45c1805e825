#pragma once

#include "core/config/address.h"
#include "core/config/config_files.h"
#include "server/access/visibility.h"

namespace steward::metrics {

/// The `metrics` section of steward.yaml.
struct Settings {
  bool is_given = false;
  Milliseconds interval = std::chrono::seconds(30);
  std::vector<Address> ganglia;
  bool has_exporter_names = true;
  server::Revealed revealed;
  std::string policy_statistics;  ///< Empty for the default path.

  /// A port for /metrics alone.
  std::optional<Address> listen;
  std::string token_file;
  /// False if stewardd has other work and no `metrics` section. Then only the portal uses the
  /// figures.
  bool is_on = true;

  /// Whether anyone who can reach the service's port may see the figures.
  bool is_public() const { return is_on && !listen && token_file.empty(); }

  static Settings read(ConfigFiles& files);
};

}  // namespace steward::metrics
