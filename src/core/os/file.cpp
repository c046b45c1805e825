#include "core/os/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "core/base/error.h"

namespace steward {

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

Fd open_file(const std::string& path, int flags, mode_t mode) {
  const int fd = open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, mode);
  return Fd(checked(fd, "cannot open", path));
}

std::string read_file(const std::string& path, size_t limit) {
  const Fd file = open_file(path, O_RDONLY);
  struct stat status{};
  checked(fstat(file.get(), &status), "cannot read", path);
  if (!S_ISREG(status.st_mode)) throw Error("{} is not a regular file", path);
  return read_stream(file.get(), path, limit);
}

std::string read_file_or_pipe(const std::string& path, size_t limit) {
  const Fd file(checked(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY), "cannot open", path));
  return read_stream(file.get(), path, limit);
}

std::string read_stream(int stream, std::string_view path, size_t limit) {
  std::string bytes;
  std::array<char, 16384> block{};
  while (const auto count =
             checked(read(stream, block.data(), block.size()), "cannot read", path)) {
    bytes.append(block.data(), static_cast<size_t>(count));
    if (bytes.size() > limit) throw Error("{} is over the limit of {} KiB", path, limit / 1024);
  }
  return bytes;
}

void write_all(const Fd& file, std::string_view bytes, std::string_view path) {
  while (!bytes.empty()) {
    const auto count = checked(write(file.get(), bytes.data(), bytes.size()), "cannot write", path);
    bytes.remove_prefix(static_cast<size_t>(count));
  }
}

void write_file(const std::string& path, std::string_view bytes, mode_t mode) {
  write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, mode), bytes, path);
}

void replace_file(const std::string& path, std::string_view bytes, mode_t mode) {
  const std::string temporary = path + ".new";
  unlink(temporary.c_str());
  try {
    const Fd file = open_file(temporary, O_WRONLY | O_CREAT | O_EXCL, mode);
    write_all(file, bytes, temporary);
    checked(fsync(file.get()), "cannot write", temporary);
    checked(rename(temporary.c_str(), path.c_str()), "cannot replace", path);
  } catch (const Error&) {
    unlink(temporary.c_str());
    throw;
  }
}

void make_directory(const std::string& path, mode_t mode) {
  const int result = mkdir(path.c_str(), mode);
  if (result < 0 && errno != EEXIST) checked(result, "cannot create", path);
}

std::vector<std::string> list_directory(const std::string& path, size_t limit) {
  const std::unique_ptr<DIR, decltype([](DIR* open) { closedir(open); })> directory(
      opendir(path.c_str()));
  checked(directory ? 0 : -1, "cannot read", path);
  std::vector<std::string> names;
  const dirent* entry = nullptr;
  for (errno = 0; (entry = readdir(directory.get())) != nullptr; errno = 0) {
    const std::string_view name = &entry->d_name[0];
    if (name != "." && name != "..") names.emplace_back(name);
    if (names.size() > limit) throw Error("{} has more than the limit of {} files", path, limit);
  }
  checked(-errno, "cannot read", path);
  std::ranges::sort(names);
  return names;
}

bool file_exists(const std::string& path) { return FileStamp::of(path).error == 0; }

std::string directory_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "."
                                         : std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string path_beside(std::string_view file, std::string_view path) {
  const size_t slash = file.rfind('/');
  if (path.starts_with('/') || slash == std::string_view::npos) return std::string(path);
  return std::string(file.substr(0, slash + 1)).append(path);
}

FileStamp FileStamp::of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) < 0) return {.error = errno};
  return {0,
          status.st_dev,
          status.st_ino,
          status.st_size,
          status.st_ctim.tv_sec,
          status.st_ctim.tv_nsec};
}

}  // namespace steward
