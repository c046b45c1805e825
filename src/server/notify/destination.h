#pragma once

#include "core/config/config_files.h"

namespace steward::notify {

/// A broker or a web server: `billing.publish` in steward.yaml, or a part of a `notify`
/// destination.
struct Destination {
  enum class Kind : uint8_t { amqp, management, webhook };

  Kind kind = Kind::amqp;
  std::string url;
  std::string password_file;
  std::string ca_file;  ///< If empty, the system's.
  std::string exchange;
  std::string routing_key;      ///< If empty, there are no start messages.
  std::string end_routing_key;  ///< If empty, there are no end messages.

  static Destination read(const Yaml& section, ConfigFiles& files);

  /// From the file, as it is now. Empty if none is named.
  std::string password() const;
};

/// Throws unless the key has a URL with one of the schemes, a host, and no password.
std::string checked_url(const Yaml& key, const std::vector<std::string_view>& schemes);
/// For an exchange or a routing key.
std::string short_name(const Yaml& key, std::string_view fallback);

}  // namespace steward::notify
