#include "server/decisions/log_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/hash.h"
#include "server/decisions/log_lines.h"

namespace steward::decisions {
namespace {

/// A longer line is returned in parts, which count as damaged lines.
constexpr int64_t kBlockBytes = int64_t{2} << 20;

}  // namespace

std::vector<Fd> LogFile::open_all(const std::string& log_path) {
  std::vector<Fd> files;
  if (!file_exists(directory_of(log_path))) return files;
  if (file_exists(log_path)) files.push_back(open_file(log_path, O_RDONLY));
  const std::string_view log_name = name_in(log_path);
  for (const std::string& name : list_directory(directory_of(log_path), 1'000'000)) {
    if (name == log_name || !name.starts_with(log_name)) continue;
    try {
      files.push_back(open_file(path_beside(log_path, name), O_RDONLY));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): logrotate may have just renamed it
    }
  }
  return files;
}

std::optional<LogFile> LogFile::of(const Fd& file) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  LogFile log(file.get());
  constexpr int64_t kEnough = 4096;
  const std::string start = log.read(0, kEnough);
  const size_t line_end = start.find('\n');
  if (!start.starts_with(kLineStart) || (line_end == std::string::npos && start.size() < kEnough))
    return std::nullopt;
  log.identity_ = static_cast<int64_t>(stable_hash(std::string_view(start).substr(0, line_end)));
  log.size_ = status.st_size;
  log.changed_ = status.st_mtime;
  return log;
}

std::string LogFile::read(int64_t offset, int64_t count) const {
  std::string bytes(static_cast<size_t>(count), '\0');
  const ssize_t got = pread(fd_, bytes.data(), bytes.size(), offset);
  if (got < 0) throw Error("cannot read the decision log: {}", errno_text(errno));
  bytes.resize(static_cast<size_t>(got));
  return bytes;
}

std::string LogFile::lines_after(int64_t offset) const {
  std::string lines = read(offset, std::clamp<int64_t>(size_ - offset, 0, kBlockBytes));
  const size_t whole = lines.rfind('\n') + 1;
  if (whole > 0 || lines.size() < kBlockBytes) lines.resize(whole);
  return lines;
}

std::string LogFile::lines_before(int64_t offset) const {
  const int64_t start = std::max<int64_t>(offset - kBlockBytes, 0);
  std::string lines = read(start, offset - start);
  if (const size_t partial = lines.find('\n') + 1; start > 0 && partial < lines.size())
    lines.erase(0, partial);
  return lines;
}

int64_t LogFile::end_of_last_line() const {
  const int64_t start = std::max<int64_t>(size_ - kBlockBytes, 0);
  return start + static_cast<int64_t>(read(start, size_ - start).rfind('\n') + 1);
}

}  // namespace steward::decisions
