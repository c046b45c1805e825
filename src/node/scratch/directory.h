#pragma once

#include <dirent.h>
#include <sys/stat.h>

#include <memory>
#include <optional>

#include "core/base/text.h"
#include "core/os/file.h"

namespace steward::node {

/// An open directory. Names are taken from it one at a time and no link is ever followed, so
/// whoever can write there cannot lead root anywhere else.
class Directory {
 public:
  /// The one place where links count: a path that the site has written.
  static Directory at(const std::string& path);

  int fd() const { return fd_.get(); }
  const std::string& path() const { return path_; }
  struct stat status() const;

  /// Nullopt if there is no such name, or it is no directory.
  std::optional<Directory> open(const std::string& name) const;
  /// False if the name is taken.
  bool make(const std::string& name, mode_t mode = 0700) const;
  /// Makes it if it is missing.
  Directory enter(const std::string& name) const;
  Strings list() const;

  /// These say whether the name is gone now.
  bool remove_file(const std::string& name) const;
  bool remove_if_empty(const std::string& name) const;

  /// A note is the text of a link: it appears whole or not at all, and needs no free block.
  void write_note(const std::string& name, const std::string& text) const;
  /// With any draft of it that a crash has left.
  void remove_note(const std::string& name) const;
  /// Empty if there is none.
  std::string read_note(const std::string& name) const;

 private:
  Directory(Fd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}

  Fd fd_;
  std::string path_;
};

using Listing = std::unique_ptr<DIR, int (*)(DIR*)>;
/// Of an open directory, from its start. Null if it cannot be read.
Listing listing_of(int directory);

/// Text that no other call, on any node, gives.
std::string unique_name();

}  // namespace steward::node
