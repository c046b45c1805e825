#pragma once

#include "base/config.h"

namespace steward::service {

struct Address {
  std::string host;
  int port = 0;

  std::string text() const;
  bool operator==(const Address&) const = default;
};

/// The `service` section of steward.yaml.
struct Settings {
  Address listen;
  Address address;  ///< Where clients find it.
  std::string state;

  static Settings read(ConfigFiles& files);
};

}  // namespace steward::service
