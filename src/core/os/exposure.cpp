#include "core/os/exposure.h"

#include <sys/stat.h>
#include <sys/xattr.h>

#include <deque>
#include <filesystem>

#include "core/base/error.h"
#include "core/base/shell_words.h"
#include "core/os/unix_users.h"

namespace steward {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;  // The kernel's limit.

Exposure exposure(const std::string& path, std::string who, std::string_view command) {
  return {path, std::move(who), fmt::format("{} {}", command, shell_quoted(path))};
}

/// With an access list, the group's mode bits are the upper limit for all of its entries.
bool has_access_list(const std::string& path) {
  return getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
}

std::string group_of(const struct stat& status) {
  return "the group " + cached_group_name(status.st_gid);
}

std::optional<Exposure> writable_by_others(const std::string& path, const struct stat& status) {
  if ((status.st_mode & S_IWOTH) != 0) return exposure(path, "everyone", "chmod go-w");
  if ((status.st_mode & S_IWGRP) == 0) return std::nullopt;
  if (has_access_list(path)) return exposure(path, "users in the access list", "chmod g-w");
  if (status.st_gid == 0) return std::nullopt;
  return exposure(path, group_of(status), "chmod g-w");
}

}  // namespace

std::optional<Exposure> write_exposure(const std::string& path, uid_t trusted) {
  const fs::path whole = fs::absolute(path);
  std::deque<fs::path> remaining(whole.begin(), whole.end());
  fs::path reached;
  // In a sticky directory such as /tmp, other users can create files but cannot replace ours.
  std::optional<Exposure> if_missing;
  for (int links = 0; !remaining.empty() && links < kMaxLinks;) {
    const fs::path next = (reached / remaining.front()).lexically_normal();
    remaining.pop_front();
    struct stat status{};
    if (lstat(next.c_str(), &status) < 0) return errno == ENOENT ? if_missing : std::nullopt;
    if (status.st_uid != 0 && status.st_uid != trusted)
      return exposure(next, user_name_or_number(status.st_uid), "chown -h root");
    if (S_ISLNK(status.st_mode)) {
      const fs::path target = fs::read_symlink(next);
      remaining.insert(remaining.begin(), target.begin(), target.end());
      ++links;
      continue;
    }
    if (S_ISCHR(status.st_mode)) return std::nullopt;  // A link to /dev/null disables a file.
    if_missing = writable_by_others(next, status);
    const bool is_sticky = S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX) != 0;
    if (if_missing && !is_sticky) return if_missing;
    reached = next;
  }
  return if_missing;
}

std::optional<Exposure> read_exposure(const std::string& path, gid_t trusted) {
  struct stat status{};
  if (stat(path.c_str(), &status) < 0) return std::nullopt;
  if ((status.st_mode & S_IROTH) != 0) return exposure(path, "everyone", "chmod 600");
  if ((status.st_mode & S_IRGRP) == 0) return std::nullopt;
  if (has_access_list(path)) return exposure(path, "users in the access list", "chmod 600");
  const auto owner = find_user(status.st_uid);
  if (status.st_gid == 0 || status.st_gid == trusted || (owner && owner->gid == status.st_gid))
    return std::nullopt;
  return exposure(path, group_of(status), "chmod 600");
}

}  // namespace steward
