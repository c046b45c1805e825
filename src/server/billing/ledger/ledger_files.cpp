#include "server/billing/ledger/ledger_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "server/billing/ledger/ledger.h"
#include "server/billing/ledger/schema.h"

namespace steward::billing {
namespace {

void refuse_link(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_symlink(path, ignored))
    throw Error("{} is a symbolic link, and must be a regular file", path);
}

}  // namespace

Fd lock_ledger(const std::string& directory) {
  make_directory(directory);
  require_local_disk(directory);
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

void migrate_ledger_file(const std::string& path) {
  Sqlite file(path, Sqlite::Access::write);
  ledger_schema_for(file).migrate(file);
}

void upgrade_ledger(const std::string& directory) {
  {
    Sqlite reader(Ledger::path_in(directory), Sqlite::Access::read);
    if (ledger_schema().is_current(reader)) return;
  }
  const Fd lock = lock_ledger(directory);
  migrate_ledger_file(Ledger::path_in(directory));
}

std::string move_databases_away(const std::string& directory, const Strings& names) {
  Strings with_journals;
  for (const std::string& name : names) {
    for (const char* ending : {"", "-wal", "-shm", "-journal"})
      with_journals.push_back(name + ending);
  }
  std::string destination;
  for (const std::string& name : with_journals) {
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
