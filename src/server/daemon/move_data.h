#pragma once

#include "core/store/storage.h"

namespace steward::server {

struct MovedRows {
  std::string_view what;
  int64_t count;
};

/// Copies a ledger's file, of the latest version, into PostgreSQL, and reads the copy back. The
/// database may hold other clusters. Nothing is copied if anything fails.
MovedRows copy_ledger(Store& file, Storage& database);

/// Copies all the files that stewardd has in `files`, the ledger last. It can be repeated after a
/// failure. The caller must hold the ledger's lock.
std::vector<MovedRows> copy_all_data(Storage& files, Storage& database,
                                     Milliseconds metrics_interval);

/// Throws if `database` is PostgreSQL, and its directory has files that copy_all_data() would copy.
/// The rejections and the portal's tables do not count.
void require_all_data_moved(const Storage& database);

/// Moves those files into a new subdirectory, and returns its path. Backups move to one of their
/// own, because the entries may have new numbers now.
std::string move_all_files_away(const std::string& directory);

}  // namespace steward::server
