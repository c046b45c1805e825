#include "node/scratch/removal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tuple>

#include "core/base/error.h"
#include "core/os/fork.h"
#include "core/os/process.h"
#include "core/os/random.h"
#include "node/health/node_state.h"

namespace steward::node {
namespace {

/// Unlike the device number, the mount id also distinguishes a bind mount from its parent mount.
std::string mount_of(int fd) {
  const std::string facts = read_file(fmt::format("/proc/self/fdinfo/{}", fd), size_t{1} << 20);
  const size_t start = facts.find("mnt_id:");
  if (start == std::string::npos) throw Error("this kernel does not report mount ids");
  return facts.substr(start, facts.find('\n', start) - start);
}

class Remover {
 public:
  explicit Remover(const Directory& top) : top_(top.fd()), mount_(mount_of(top_)) {}

  /// Returns whether this pass removed or moved anything.
  bool pass() {
    has_progressed_ = false;
    clear(top_, 0);
    return has_progressed_;
  }

 private:
  /// Deeper directories are moved to the top for a later pass. So a tree of any depth needs few
  /// descriptors, and `..` is never used.
  static constexpr int kMaxDepth = 32;

  void clear(int directory, int depth) {
    const Listing stream = listing_of(directory);
    if (!stream) return;
    while (const dirent* entry = readdir(stream.get())) {
      const std::string_view name = entry->d_name;
      if (name == "." || name == "..") continue;
      if (entry->d_type == DT_DIR || !unlink(directory, entry->d_name, 0))
        remove_directory(directory, entry->d_name, depth);
    }
  }

  bool unlink(int directory, const char* name, int flags) {
    const bool is_gone = unlinkat(directory, name, flags) == 0;
    has_progressed_ |= is_gone;
    return is_gone;
  }

  void remove_directory(int parent, const char* name, int depth) {
    // For a mount point this fails with EBUSY, without contacting a file server that may hang.
    if (unlink(parent, name, AT_REMOVEDIR) || (errno != ENOTEMPTY && errno != EEXIST)) return;
    const Fd directory(openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (directory.get() < 0 || mount_of(directory.get()) != mount_) return;
    // After this, the user can neither add to the directory nor move it.
    std::ignore = fchownat(directory.get(), "", geteuid(), static_cast<gid_t>(-1), AT_EMPTY_PATH);
    chmod(fmt::format("/proc/self/fd/{}", directory.get()).c_str(), 0700);
    if (depth == kMaxDepth) {
      has_progressed_ |= renameat(parent, name, top_, random_token().c_str()) == 0;
      return;
    }
    clear(directory.get(), depth + 1);
    unlink(parent, name, AT_REMOVEDIR);
  }

  int top_;
  std::string mount_;
  bool has_progressed_ = false;
};

/// A lock that is local to this node. The kernel releases it however the process ends.
std::optional<Fd> claim(const Directory& top) {
  const std::string name = fmt::format("{}/remover-{:x}", health::NodeState::directory(),
                                       std::hash<std::string>()(top.path()));
  Fd lock(open(name.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) return std::nullopt;
  return lock;
}

}  // namespace

bool remove_contents(const Directory& top) {
  for (Remover remover(top); remover.pass();) {
  }
  return top.list().empty();
}

void remove_contents_in_background(const Directory& top) {
  // This comes before the fork, because the health checks run next and must see it.
  const Fd announcement = health::NodeState::announce_removal(top.status().st_dev);
  if (const pid_t child = checked(fork(), "cannot fork"); child != 0) {
    waitpid(child, nullptr, 0);
    return;
  }
  if (setsid() < 0 || fork() != 0) _exit(0);
  try {
    close_inherited_files({top.fd(), announcement.get()});
    std::ignore = nice(10);
    // Entries may arrive just before the lock is released, so the loop checks again after that.
    for (bool is_empty = true; is_empty && !top.list().empty();) {
      const std::optional<Fd> lock = claim(top);
      is_empty = lock && remove_contents(top);
    }
  } catch (const std::exception&) {
    _exit(1);  // The next sweep tries again.
  }
  _exit(0);
}

}  // namespace steward::node
