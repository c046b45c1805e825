#pragma once

#include "core/config/config_files.h"

namespace steward::notify {

/// `billing.publish` in steward.yaml.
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

}  // namespace steward::notify
