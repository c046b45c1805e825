#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace steward::commands {

/// A file or directory that lets in someone whom it should not.
struct Exposure {
  std::string path;
  std::string who;
  std::string fix;  ///< A command.
};

/// Whether anyone but root and `trusted` can change what a path leads to: the file, a directory
/// above it, or a link on the way. Where it does not exist, whether they can make it.
std::optional<Exposure> write_exposure(const std::string& path, uid_t trusted);

/// Whether a secret can be read by more than its owner and the owner's own group.
std::optional<Exposure> read_exposure(const std::string& path, gid_t trusted);

}  // namespace steward::commands
