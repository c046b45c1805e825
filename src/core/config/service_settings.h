#pragma once

#include "core/config/address.h"
#include "core/config/config_files.h"

namespace steward {

/// The `service` section of steward.yaml.
struct ServiceSettings {
  Address listen;
  Address address;  ///< Where clients find stewardd.
  std::string state;

  static ServiceSettings read(ConfigFiles& files);
  /// Only `state`, so that a mistake in the other keys does not matter.
  static std::string state_directory(ConfigFiles& files);
};

}  // namespace steward
