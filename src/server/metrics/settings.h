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

  static Settings read(ConfigFiles& files);
};

}  // namespace steward::metrics
