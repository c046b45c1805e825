#pragma once

#include "base/address.h"
#include "base/config.h"

namespace steward::service {

/// The `service` section of steward.yaml.
struct Settings {
  Address listen;
  Address address;  ///< Where clients find it.
  std::string state;

  static Settings read(ConfigFiles& files);
};

}  // namespace steward::service
