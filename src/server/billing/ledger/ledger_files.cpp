#include "server/billing/ledger/ledger_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "core/model/budget.h"
#include "server/billing/ledger/ledger.h"
#include "server/billing/ledger/schema.h"

namespace steward::billing {
namespace {

/// A file that root creates must stay usable by stewardd's user. This follows no symbolic link.
void create_for_owner(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file.get() < 0 && errno == EEXIST) return;
  checked(file.get(), "cannot create", path);
  struct stat directory{};
  if (geteuid() == 0 && stat(directory_of(path).c_str(), &directory) == 0)
    checked(fchown(file.get(), directory.st_uid, directory.st_gid), "cannot change the owner of",
            path);
}

void refuse_link(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_symlink(path, ignored))
    throw Error("{} is a symbolic link, and must be a regular file", path);
}

[[noreturn]] void report_loss(const std::string& directory, const std::string& evidence) {
  const std::string path = Ledger::path_in(directory);
  throw Error(
      "the ledger {} is {}, but {} shows that there was one. Restore it with 'steward bill restore "
      "FILE', or start again without its grants and charges with 'steward bill new-ledger'",
      path, file_exists(path) ? "empty" : "missing", evidence);
}

}  // namespace

Fd lock_ledger(const std::string& directory) {
  make_directory(directory);
  const std::string path = directory + "/ledger.lock";
  refuse_link(path);
  if (geteuid() == 0 && owner_of(directory) != 0U) refuse_link(Ledger::path_in(directory));
  create_for_owner(path);
  Fd lock = open_file(path, O_RDWR | O_NOFOLLOW);
  const int result = flock(lock.get(), LOCK_EX | LOCK_NB);
  if (result < 0 && errno == EWOULDBLOCK)
    throw Error("the ledger in {} already has a writer: a stewardd or an import", directory);
  checked(result, "cannot lock", path);
  return lock;
}

void create_ledger_file(const std::string& directory) {
  create_for_owner(Ledger::path_in(directory));
}

bool has_ledger(const std::string& directory) {
  const FileStamp stamp = FileStamp::of(Ledger::path_in(directory));
  // SQLite would delete the journal of an empty file, and that may be all that is left.
  if (stamp.error == ENOENT || (stamp.error == 0 && stamp.size == 0)) return false;
  Sqlite store(Ledger::path_in(directory), Sqlite::Access::read);
  return ledger_schema().version_of(store) > 0;
}

void require_ledger_not_lost(const std::string& directory) {
  if (has_ledger(directory)) return;
  for (const std::string_view name : std::initializer_list<std::string_view>{
           "backup/ledger.db", Budget::kFileName, "ledger.lock", "ledger.db-wal", "ledger.db"}) {
    const std::string path = fmt::format("{}/{}", directory, name);
    if (file_exists(path)) report_loss(directory, path);
  }
}

void require_ledger_not_lost(const std::string& directory, const std::string& saved_snapshot) {
  if (file_exists(Ledger::path_in(directory))) return;
  std::string named;
  try {
    named = Budget::parse(read_file(saved_snapshot, size_t{64} << 20)).ledger;
  } catch (const Error&) {
    return;  // Only a controller with a budget rule has this file, and only SlurmUser can read it.
  }
  if (named == canonical_ledger_path(directory)) report_loss(directory, saved_snapshot);
}

std::string canonical_ledger_path(const std::string& directory) {
  return std::filesystem::absolute(Ledger::path_in(directory)).lexically_normal();
}

void migrate_ledger(Sqlite& file) {
  const bool is_empty = ledger_schema().version_of(file) == 0;
  ledger_schema(is_empty ? "" : labels_of(file).cluster).migrate(file);
}

void upgrade_ledger(const std::string& directory) {
  {
    Sqlite reader(Ledger::path_in(directory), Sqlite::Access::read);
    if (ledger_schema().is_current(reader)) return;
  }
  const Fd lock = lock_ledger(directory);
  Sqlite store(Ledger::path_in(directory), Sqlite::Access::write);
  migrate_ledger(store);
}

std::string move_ledger_away(const std::string& directory) {
  std::string destination;
  for (const char* name : {"ledger.db", "ledger.db-wal", "ledger.db-shm", "ledger.db-journal"}) {
    const std::string path = fmt::format("{}/{}", directory, name);
    if (!file_exists(path)) continue;
    if (destination.empty()) {
      destination = fmt::format("{}/replaced-{}-XXXXXX", directory, Day::of(unix_time()).text());
      checked(mkdtemp(destination.data()) == nullptr ? -1 : 0, "cannot create", destination);
    }
    checked(rename(path.c_str(), fmt::format("{}/{}", destination, name).c_str()), "cannot move",
            path);
  }
  return destination;
}

std::optional<uid_t> owner_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(status.st_uid) : std::nullopt;
}

AsOwnerOf::AsOwnerOf(const std::string& directory) {
  struct stat status{};
  if (geteuid() != 0 || stat(directory.c_str(), &status) < 0 || status.st_uid == 0) return;
  setfsgid(status.st_gid);
  setfsuid(status.st_uid);
  has_switched_ = true;
}

AsOwnerOf::~AsOwnerOf() {
  if (!has_switched_) return;
  setfsuid(0);
  setfsgid(getegid());
}

}  // namespace steward::billing
