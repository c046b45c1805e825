#pragma once

#include <dirent.h>
#include <sys/stat.h>

#include <memory>
#include <optional>

#include "core/base/text.h"
#include "core/os/file.h"

namespace steward::node {

/// An open directory. Each call takes one name and follows no link, so a user who can write in the
/// directory cannot redirect root to another path.
class Directory {
 public:
  /// Follows links, unlike the other calls. Use it only for a path that the site has configured.
  static Directory at(const std::string& path);

  int fd() const { return fd_.get(); }
  const std::string& path() const { return path_; }
  struct stat status() const;

  /// Nullopt if the name is missing or is not a directory.
  std::optional<Directory> open(const std::string& name) const;
  /// False if the name is taken.
  bool make(const std::string& name) const;
  /// Opens a subdirectory, and creates it first if it is missing.
  Directory enter(const std::string& name) const;
  Strings list() const;

  /// These return true if the name no longer exists.
  bool remove_file(const std::string& name) const;
  bool remove_if_empty(const std::string& name) const;

  /// A note is stored as the target of a symbolic link, so it is written atomically and needs no
  /// free block.
  void write_note(const std::string& name, const std::string& text) const;
  /// Also removes a temporary copy that a crash has left.
  void remove_note(const std::string& name) const;
  /// Empty if there is none.
  std::string read_note(const std::string& name) const;

 private:
  Directory(Fd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}

  Fd fd_;
  std::string path_;
};

using Listing = std::unique_ptr<DIR, int (*)(DIR*)>;
/// Lists an open directory from its start. Null if the directory cannot be read.
Listing listing_of(int directory);

}  // namespace steward::node
