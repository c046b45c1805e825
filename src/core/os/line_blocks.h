#pragma once

#include <mutex>

#include "core/base/text.h"
#include "core/os/file.h"

namespace steward {

/// Reads files of any size in blocks of whole lines. Several threads may call next().
class LineBlocks {
 public:
  static constexpr size_t kLongestLine = size_t{64} << 20;

  struct Block {
    std::string text;
    size_t file = 0;  ///< The index of its path.
    uint64_t first_line = 1;
  };

  /// `-` is the standard input. Throws if a file is missing.
  explicit LineBlocks(Strings paths);

  /// The size of all the files, or 0 if any is a pipe.
  uint64_t total_bytes() const { return total_bytes_; }

  /// Fills the block, or returns false at the end. After an exception it always returns false.
  bool next(Block& block);

 private:
  bool read_block(std::string& text);

  Strings paths_;
  uint64_t total_bytes_ = 0;
  std::mutex mutex_;
  size_t file_ = 0;
  Fd open_;
  uint64_t line_ = 1;
  std::string rest_;  ///< The start of a line that is not complete yet.
};

}  // namespace steward
