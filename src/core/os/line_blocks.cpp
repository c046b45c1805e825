#include "core/os/line_blocks.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/error.h"

namespace steward {
namespace {

/// Small enough to stay in the processor's cache.
constexpr size_t kBlockBytes = size_t{256} << 10;

}  // namespace

LineBlocks::LineBlocks(Strings paths) : paths_(std::move(paths)) {
  bool has_pipe = false;
  for (const std::string& path : paths_) {
    const FileStamp stamp = path == "-" ? FileStamp() : FileStamp::of(path);
    if (stamp.error != 0) throw Error("cannot read {}: {}", path, errno_text(stamp.error));
    has_pipe = has_pipe || path == "-" || std::filesystem::is_fifo(path);
    total_bytes_ += static_cast<uint64_t>(stamp.size);
  }
  if (has_pipe) total_bytes_ = 0;
}

bool LineBlocks::next(Block& block) {
  const std::lock_guard lock(mutex_);
  try {
    for (; file_ < paths_.size(); ++file_, open_ = Fd(), line_ = 1) {
      if (!read_block(block.text)) continue;
      block.file = file_;
      block.first_line = line_;
      for (size_t at = 0; (at = block.text.find('\n', at)) != std::string::npos; ++at) ++line_;
      return true;
    }
    return false;
  } catch (const Error&) {
    file_ = paths_.size();
    throw;
  }
}

bool LineBlocks::read_block(std::string& text) {
  const std::string& path = paths_[file_];
  const bool is_start = open_.get() < 0;
  if (is_start) {
    open_ = Fd(checked(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC),
                       "cannot read", path));
  }
  text.assign(rest_);
  rest_.clear();
  while (text.size() <= kLongestLine) {
    const size_t had = text.size();
    text.resize(had + kBlockBytes);
    const auto count = checked(read(open_.get(), &text[had], kBlockBytes), "cannot read", path);
    text.resize(had + static_cast<size_t>(count));
    if (is_start && text.starts_with("\x1f\x8b"))
      throw Error("{} is compressed; pipe it through zcat, and give - as the file", path);
    if (count == 0) return !text.empty();
    if (text.find('\n', had) == std::string::npos) continue;
    const size_t end = text.rfind('\n') + 1;
    rest_.assign(text, end);
    text.resize(end);
    return true;
  }
  throw Error("{}:{}: the line is over the limit of {} MiB", path, line_, kLongestLine >> 20);
}

}  // namespace steward
