#pragma once

#include "core/config/config_files.h"

namespace steward {

/// How to reach a PostgreSQL database.
struct DatabaseLogin {
  std::string url;            ///< It never has the password, so messages may show it.
  std::string password_file;  ///< Empty if the server asks for none.

  /// Why this text cannot be the `url`; empty if it can.
  static std::string mistake_in(std::string_view url);
  bool operator==(const DatabaseLogin&) const = default;
};

/// The one line of a password file. Empty if the path is empty.
std::string read_password(const std::string& path);

}  // namespace steward
