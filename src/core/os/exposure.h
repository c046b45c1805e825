#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace steward {

/// A file or directory that the wrong users can access.
struct Exposure {
  std::string path;
  std::string who;
  std::string fix;  ///< A command.
};

/// Whether a user other than root and `trusted` can change the file, a parent directory, or a link
/// in the path. If the file does not exist, whether such a user can create it.
std::optional<Exposure> write_exposure(const std::string& path, uid_t trusted);

/// Whether users other than the owner and the owner's primary group can read a secret.
std::optional<Exposure> read_exposure(const std::string& path, gid_t trusted);

}  // namespace steward
