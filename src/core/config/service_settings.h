#pragma once

#include "core/config/address.h"
#include "core/config/database_login.h"

namespace steward {

/// The `service` section of steward.yaml.
struct ServiceSettings {
  static constexpr int kDefaultPort = 6840;

  struct Tls {
    std::string certificate;
    std::string key;
    std::string ca_file;  ///< For clients. Empty for the system's certificates.
  };

  Address listen;
  std::vector<Address> addresses;  ///< Where clients find stewardd, if the site says so.
  std::string state;
  std::optional<DatabaseLogin> database;
  std::string database_password_file;
  std::optional<Tls> tls;
  std::string user;  ///< stewardd's user, if that is neither root nor SlurmUser.

  bool listens_everywhere() const { return listen.host == "0.0.0.0" || listen.host == "::"; }

  static ServiceSettings read(ConfigFiles& files);
  /// Only `state`, so that a mistake in the other keys does not matter.
  static std::string state_directory(ConfigFiles& files);
};

}  // namespace steward
