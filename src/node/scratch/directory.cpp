#include "node/scratch/directory.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "core/base/error.h"

namespace steward::node {

Directory Directory::at(const std::string& path) {
  return {open_file(path, O_RDONLY | O_DIRECTORY), path};
}

struct stat Directory::status() const {
  struct stat found{};
  checked(fstat(fd(), &found), "cannot stat", path_);
  return found;
}

std::optional<Directory> Directory::open(const std::string& name) const {
  Fd opened(openat(fd(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (opened.get() < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP))
    return std::nullopt;
  checked(opened.get(), "cannot open", path_ + '/' + name);
  return Directory(std::move(opened), path_ + '/' + name);
}

bool Directory::make(const std::string& name) const {
  const int result = mkdirat(fd(), name.c_str(), 0700);
  if (result < 0 && errno == EEXIST) return false;
  return checked(result, "cannot create", path_ + '/' + name) == 0;
}

Directory Directory::enter(const std::string& name) const {
  make(name);
  std::optional<Directory> opened = open(name);
  if (!opened) throw Error("{}/{} is not a directory", path_, name);
  return *std::move(opened);
}

Strings Directory::list() const {
  const Listing stream = listing_of(fd());
  checked(stream ? 0 : -1, "cannot list", path_);
  Strings names;
  while (const dirent* entry = readdir(stream.get())) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..")
      names.emplace_back(name);
  }
  return names;
}

bool Directory::remove_file(const std::string& name) const {
  return unlinkat(fd(), name.c_str(), 0) == 0 || errno == ENOENT;
}

bool Directory::remove_if_empty(const std::string& name) const {
  return unlinkat(fd(), name.c_str(), AT_REMOVEDIR) == 0 || errno == ENOENT;
}

void Directory::write_note(const std::string& name, const std::string& text) const {
  if (symlinkat(text.c_str(), fd(), name.c_str()) == 0) return;
  const std::string temporary = '.' + name;
  remove_file(temporary);
  checked(symlinkat(text.c_str(), fd(), temporary.c_str()), "cannot write in", path_);
  checked(renameat(fd(), temporary.c_str(), fd(), name.c_str()), "cannot write in", path_);
}

void Directory::remove_note(const std::string& name) const {
  remove_file('.' + name);
  remove_file(name);
}

std::string Directory::read_note(const std::string& name) const {
  std::array<char, 4096> text{};
  const ssize_t size = readlinkat(fd(), name.c_str(), text.data(), text.size());
  if (size < 0 && (errno == ENOENT || errno == EINVAL)) return "";
  return {text.data(), static_cast<size_t>(checked(size, "cannot read in", path_))};
}

Listing listing_of(int directory) {
  const int again = openat(directory, ".", O_RDONLY | O_CLOEXEC);
  return {again < 0 ? nullptr : fdopendir(again), closedir};
}

}  // namespace steward::node
