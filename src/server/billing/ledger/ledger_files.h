#pragma once

#include <optional>

#include "core/base/text.h"
#include "core/os/file.h"
#include "core/store/sqlite.h"

// The ledger as files in stewardd's state directory.
namespace steward::billing {

/// Makes the directory if needed, and takes the lock of the ledger's one writer.
Fd lock_ledger(const std::string& directory);

/// Brings an empty or older file to the current version. The caller must hold the lock.
void migrate_ledger_file(const std::string& path);
/// The same for the ledger in a directory. It takes the lock only if a migration is needed.
void upgrade_ledger(const std::string& directory);

/// Moves these SQLite files and their journals into a new subdirectory, and returns its path; or an
/// empty text if there were no such files. The caller must hold the lock.
std::string move_databases_away(const std::string& directory, const Strings& names = {"ledger.db"});

/// While this exists, root reads and writes files with the rights of the directory's owner. That
/// user could otherwise put a link there, and have root change any file. It affects one thread.
class AsOwnerOf {
 public:
  explicit AsOwnerOf(const std::string& directory);
  ~AsOwnerOf();
  AsOwnerOf(const AsOwnerOf&) = delete;
  AsOwnerOf& operator=(const AsOwnerOf&) = delete;

 private:
  bool has_switched_ = false;
};

/// Nullopt if the path does not exist.
std::optional<uid_t> owner_of(const std::string& path);

}  // namespace steward::billing
