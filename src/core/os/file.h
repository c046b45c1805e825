#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace steward {

/// Owns a file descriptor.
class Fd {
 public:
  explicit Fd(int fd = -1) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  int get() const { return fd_; }
  /// Gives up ownership without closing the descriptor.
  void release() { fd_ = -1; }

 private:
  int fd_;
};

/// Never waits on a pipe, and never leaks into a child process.
Fd open_file(const std::string& path, int flags, mode_t mode = 0644);

/// A regular file's bytes. Throws if it is anything else, or longer than `limit`.
std::string read_file(const std::string& path, size_t limit);

/// These two also read a pipe, such as `<(command)`, so they may block.
std::string read_file_or_pipe(const std::string& path, size_t limit);
std::string read_stream(int stream, std::string_view path, size_t limit);

void write_all(const Fd& file, std::string_view bytes, std::string_view path);
void write_file(const std::string& path, std::string_view bytes, mode_t mode = 0644);

/// Atomic: a reader sees either the old or the new content, even after a crash.
void replace_file(const std::string& path, std::string_view bytes, mode_t mode = 0644);

/// Succeeds if the directory exists.
void make_directory(const std::string& path, mode_t mode = 0755);

/// The names in a directory, in byte order.
std::vector<std::string> list_directory(const std::string& path, size_t limit);

bool file_exists(const std::string& path);

std::string directory_of(std::string_view path);

/// Resolves a relative `path` against the directory of `file`.
std::string path_beside(std::string_view file, std::string_view path);

/// Changes whenever the file changes. Follows symbolic links.
struct FileStamp {
  int error = 0;
  uint64_t device = 0;
  uint64_t inode = 0;
  int64_t size = 0;
  int64_t changed_seconds = 0;
  int64_t changed_nanoseconds = 0;

  static FileStamp of(const std::string& path);
  bool operator==(const FileStamp&) const = default;
};

}  // namespace steward
