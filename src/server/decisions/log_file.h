#pragma once

#include <optional>

#include "core/os/file.h"

namespace steward::decisions {

/// The decision log or a rotated copy of it, read in blocks of whole lines.
class LogFile {
 public:
  /// The log, and every file beside it whose name starts with the log's name. Throws if the log
  /// cannot be read.
  static std::vector<Fd> open_all(const std::string& log_path);

  /// Nullopt if the file is empty, or is no decision log.
  static std::optional<LogFile> of(const Fd& file);

  /// A hash of the first line. It stays the same when the file is renamed or copied.
  int64_t identity() const { return identity_; }
  int64_t size() const { return size_; }
  int64_t changed() const { return changed_; }

  /// The lines that start at `offset`. Empty if no whole line follows.
  std::string lines_after(int64_t offset) const;
  /// The lines that end at `offset`.
  std::string lines_before(int64_t offset) const;
  int64_t end_of_last_line() const;

 private:
  explicit LogFile(int fd) : fd_(fd) {}
  std::string read(int64_t offset, int64_t count) const;

  int fd_;
  int64_t identity_ = 0;
  int64_t size_ = 0;
  int64_t changed_ = 0;
};

}  // namespace steward::decisions
