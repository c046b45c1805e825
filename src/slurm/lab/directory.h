#pragma once

#include <string>

#include "core/os/file.h"

namespace steward::lab {

/// The directory that holds all of a lab's files. A lab is up for as long as a process holds its
/// lock.
class Directory {
 public:
  explicit Directory(const std::string& path);

  /// Slurm's configuration files do not allow long paths or certain characters.
  static bool is_valid_for_slurm(std::string_view path);

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const {
    return std::string(path_).append("/").append(name);
  }

  /// Throws if the directory belongs to another user, or contains files but is not a lab.
  bool exists() const;
  /// Creates the directory, replacing the files of a lab that has ended.
  void create() const;
  void remove() const;

  /// Held until the descriptor is closed or the process ends. Throws if the lab is up.
  Fd lock() const;
  /// The process that holds the lock, or 0.
  pid_t supervisor() const;

  std::string read(std::string_view name) const;

  static constexpr std::string_view kMungeSocket = "run/munge.socket";

  // The lab's processes communicate through these files.
  static constexpr std::string_view kReady = "run/ready";
  static constexpr std::string_view kRequest = "run/order";
  static constexpr std::string_view kDone = "run/done";
  static constexpr std::string_view kFailure = "run/failure";
  static constexpr std::string_view kInitPid = "run/init.pid";
  static constexpr std::string_view kEnvironment = "run/environment";

 private:
  std::string path_;
};

}  // namespace steward::lab
