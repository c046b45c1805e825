#pragma once

#include "base/config.h"

namespace steward::health {

/// The `health` section of steward.yaml.
struct Settings {
  bool is_given = false;
  std::string file = "/etc/nhc/nhc.conf";
  Milliseconds timeout = std::chrono::seconds(10);

  static Settings read(ConfigFiles& files);
};

}  // namespace steward::health
