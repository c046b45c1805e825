#pragma once

#include "core/config/yaml.h"

namespace steward {

struct Address {
  std::string host;
  int port = 0;

  /// `host:port`, or `[::1]:port`.
  static Address read(const Yaml& key);
  std::string text() const;
  bool operator==(const Address&) const = default;
};

}  // namespace steward
