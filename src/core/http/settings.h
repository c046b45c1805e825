#pragma once

#include "core/config/address.h"
#include "core/config/config_files.h"

namespace steward::http {

/// The `service` section of steward.yaml.
struct Settings {
  Address listen;
  Address address;  ///< Where clients find it.
  std::string state;

  static Settings read(ConfigFiles& files);
};

}  // namespace steward::http
