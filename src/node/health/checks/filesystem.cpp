// Checks that file systems are mounted, respond and have free space.
#include <dirent.h>
#include <fcntl.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "core/base/shell_words.h"
#include "core/config/config_files.h"
#include "node/health/arguments.h"
#include "node/health/node_state.h"
#include "node/health/program.h"

namespace steward::health {
namespace {

struct Mount {
  std::string source;
  std::string type;
  std::string options;
};

/// The topmost mount at the path. This reads /proc/mounts, so it does not touch the mount itself.
std::optional<Mount> mount_at(std::string path) {
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  static std::multimap<std::string, Mount> mounts;
  // Reload the list for a missing mount, because it may have been mounted since the last call.
  if (!mounts.contains(path) || std::prev(mounts.upper_bound(path))->second.type == "autofs") {
    const std::unique_ptr<FILE, int (*)(FILE*)> list(setmntent("/proc/mounts", "re"), endmntent);
    if (!list) throw Error("cannot read /proc/mounts: {}", errno_text(errno));
    mounts.clear();
    while (const mntent* entry = getmntent(list.get()))
      mounts.emplace(entry->mnt_dir, Mount{entry->mnt_fsname, entry->mnt_type, entry->mnt_opts});
  }
  if (!mounts.contains(path)) return std::nullopt;
  return std::prev(mounts.upper_bound(path))->second;
}

/// NHC's older form, DIR [SOURCE] [TYPE] [OPTIONS], as options.
Strings as_options(const Strings& words) {
  if (words.empty() || !words[0].starts_with('/')) return words;
  Strings options{"-f", words[0]};
  for (size_t i = 1; i < std::min<size_t>(words.size(), 4); ++i) {
    if (!words[i].empty()) options = options + Strings{std::string{'-', "fsto"[i]}, words[i]};
  }
  return options;
}

/// Returns how the mount differs from the arguments; empty if it matches.
std::string mount_mismatch(const Arguments& arguments, const std::string& path, const Mount& mount,
                           std::string_view access) {
  for (const auto& [letter, what, actual] : {std::tuple{'s', "source", &mount.source},
                                             {'t', "type", &mount.type},
                                             {'o', "options", &mount.options}}) {
    for (const Match& match : arguments.matches(letter)) {
      if (!match(*actual))
        return fmt::format("{} has the {} {}, not {}", path, what, *actual, match.text());
    }
  }
  if (access.empty() || contains(split(mount.options, ","), access)) return "";
  return fmt::format("{} is not mounted {}", path, access == "rw" ? "read-write" : "read-only");
}

void repair_mount(Call& call, const Arguments& arguments, const std::string& path,
                  bool is_mounted) {
  if (arguments.has('r')) {
    std::string options = arguments.value('O');
    if (is_mounted && !options.empty()) options = "remount," + options;
    call.act(fmt::format("mkdir -p -m 0755 {0}; {1}{2} {0}", shell_quoted(path),
                         environment_or("MOUNT_CMD", "mount"),
                         options.empty() ? "" : " -o " + shell_quoted(options)));
  }
  if (arguments.has('e')) call.act(arguments.value('e'));
}

void check_mount(Call& call, std::string_view access) {
  const Arguments arguments(as_options(call.words), "0rE:F:O:e:f:o:s:t:");
  const Strings paths = arguments.values('f') + arguments.rest() + arguments.values('F');
  if (paths.empty()) throw Invalid("no mount point is given; use -f DIR");
  for (const char letter : {'o', 's', 't'}) arguments.matches(letter);
  call.arguments_are_valid();
  for (const std::string& path : arguments.values('F'))
    file_exists(path + "/.");  // Wakes the automounter.
  for (const std::string& path : paths) {
    const std::optional<Mount> mount = mount_at(path);
    std::string found =
        mount ? mount_mismatch(arguments, path, *mount, access) : path + " is not mounted";
    if (found.empty()) {
      if (arguments.has('E')) call.act(arguments.value('E'));
      continue;
    }
    repair_mount(call, arguments, path, mount.has_value());
    call.fail_unless(arguments.has('0'), std::move(found));
  }
}

/// Uses statvfs, because a client may answer other calls from its cache without asking the server.
void check_responds(Call& call) {
  if (call.words.empty()) throw Invalid("expected DIR...");
  call.arguments_are_valid();
  for (const std::string& path : call.words) {
    struct statvfs usage{};
    const std::unique_ptr<DIR, int (*)(DIR*)> directory(
        statvfs(path.c_str(), &usage) == 0 ? opendir(path.c_str()) : nullptr, closedir);
    if (directory) errno = 0;
    if (!directory || (readdir(directory.get()) == nullptr && errno != 0))
      throw Failure("{}: {}", path, errno_text(errno));
  }
}

/// Blocks in KiB, or inodes, as df counts them.
struct FsUsage {
  enum class Of : uint8_t { space, inodes };

  Of of;
  std::string path;
  uint64_t total = 0;
  uint64_t used = 0;
  uint64_t free = 0;

  uint64_t percent_used() const {
    return used + free == 0 ? 0 : (used * 100 + used + free - 1) / (used + free);
  }
  uint64_t read(const std::string& amount) const {
    return of == Of::space ? read_size(amount) : read_count(amount);
  }
  std::string shown(uint64_t amount) const {
    return of == Of::space ? format_size(amount) : fmt::format("{} inodes", amount);
  }

  /// The scratch of a job that has just ended does not count against the node.
  [[noreturn]] void fail_as_full(const std::string& message) const {
    if (NodeState::is_removal_announced(FileStamp::of(path).device))
      throw Error("{}, but a job's scratch is still being removed", message);
    throw Failure("{}", message);
  }
};

/// Returns nullopt and adds a warning where NHC would pass without checking anything.
std::optional<FsUsage> usage_at(Call& call, FsUsage::Of of, const Arguments& arguments) {
  FsUsage space{of, arguments[0]};
  for (const std::string& amount : {arguments[1], arguments[2]}) {
    if (!amount.empty() && !read_percent(amount)) space.read(amount);
  }
  call.arguments_are_valid();
  if (!mount_at(space.path)) {
    call.warnings.push_back(space.path + " is not a mount point, so nothing was checked");
    return std::nullopt;
  }
  struct statvfs usage{};
  checked(statvfs(space.path.c_str(), &usage), "cannot measure", space.path);
  const auto kibibytes = [&](uint64_t blocks) { return blocks * usage.f_frsize / 1024; };
  space.total = of == FsUsage::Of::space ? kibibytes(usage.f_blocks) : usage.f_files;
  space.used = space.total - (of == FsUsage::Of::space ? kibibytes(usage.f_bfree) : usage.f_ffree);
  space.free = of == FsUsage::Of::space ? kibibytes(usage.f_bavail) : usage.f_ffree;
  if (space.total > 0) return space;
  call.warnings.push_back(space.path + " reports a total of 0, so nothing was checked");
  return std::nullopt;
}

template <FsUsage::Of kOf>
void check_total(Call& call) {
  const Arguments arguments(call.words, 2, 3, "DIR MIN [MAX]");
  if (arguments[1].ends_with('%') || arguments[2].ends_with('%'))
    throw Invalid("a total cannot be a percentage");
  const auto space = usage_at(call, kOf, arguments);
  if (space && !arguments[1].empty() && space->total < space->read(arguments[1]))
    throw Failure("{} has {} in all, less than {}", space->path, space->shown(space->total),
                  arguments[1]);
  if (space && !arguments[2].empty() && space->total > space->read(arguments[2]))
    throw Failure("{} has {} in all, more than {}", space->path, space->shown(space->total),
                  arguments[2]);
}

template <FsUsage::Of kOf>
void check_free(Call& call) {
  const Arguments arguments(call.words, 2, 2, "DIR MIN");
  const auto space = usage_at(call, kOf, arguments);
  if (!space) return;
  const auto percent = read_percent(arguments[1]);
  if (percent ? 100 - space->percent_used() >= *percent : space->free >= space->read(arguments[1]))
    return;
  space->fail_as_full(fmt::format("{} has {} free ({}%), less than {}", space->path,
                                  space->shown(space->free), 100 - space->percent_used(),
                                  arguments[1]));
}

template <FsUsage::Of kOf>
void check_used(Call& call) {
  const Arguments arguments(call.words, 2, 2, "DIR MAX");
  const auto space = usage_at(call, kOf, arguments);
  if (!space) return;
  const auto percent = read_percent(arguments[1]);
  if (percent ? space->percent_used() < *percent : space->used < space->read(arguments[1])) return;
  space->fail_as_full(fmt::format("{} has {} used ({}%), and the limit is {}", space->path,
                                  space->shown(space->used), space->percent_used(), arguments[1]));
}

}  // namespace

extern const Family kFilesystemChecks{
    {"check_fs_free", check_free<FsUsage::Of::space>},
    {"check_fs_ifree", check_free<FsUsage::Of::inodes>},
    {"check_fs_inodes", check_total<FsUsage::Of::inodes>},
    {"check_fs_iused", check_used<FsUsage::Of::inodes>},
    {"check_fs_mount", [](Call& call) { check_mount(call, ""); }},
    {"check_fs_mount_ro", [](Call& call) { check_mount(call, "ro"); }},
    {"check_fs_mount_rw", [](Call& call) { check_mount(call, "rw"); }},
    {"check_fs_responds", check_responds},
    {"check_fs_size", check_total<FsUsage::Of::space>},
    {"check_fs_used", check_used<FsUsage::Of::space>},
};

}  // namespace steward::health
