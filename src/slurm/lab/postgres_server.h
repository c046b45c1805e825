#pragma once

#include "core/base/text.h"

namespace steward::lab {

/// A throwaway PostgreSQL with the database `steward`, which belongs to the ordinary role
/// `steward`. PostgreSQL refuses to run as root, so root runs it as `nobody`.
class PostgresServer {
 public:
  /// Creates the files in a new directory. The role logs in with the password over TCP.
  PostgresServer(std::string directory, const std::string& password);

  /// The server stays in the foreground. With port 0 it listens only on a socket in its directory,
  /// where it asks for no password.
  Strings command(unsigned port) const;
  bool is_ready() const;

 private:
  std::string directory_;
};

}  // namespace steward::lab
