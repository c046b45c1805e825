#pragma once

#include "core/store/lease.h"
#include "core/store/migration.h"

namespace steward {

/// Where one cluster's stewardd keeps its data: SQLite files in a directory, or PostgreSQL. Any
/// thread may call it.
class Storage {
 public:
  /// With a `lease` that this process has acquired already, writers use that one.
  Storage(std::string directory, std::optional<DatabaseLogin> database, std::string cluster,
          std::shared_ptr<Lease> lease = nullptr)
      : directory_(std::move(directory)),
        database_(std::move(database)),
        cluster_(std::move(cluster)),
        lease_(std::move(lease)) {}

  /// With PostgreSQL, this still holds the files that the controller reads.
  const std::string& directory() const { return directory_; }
  const std::string& cluster() const { return cluster_; }
  bool is_postgres() const { return database_.has_value(); }
  /// The file's path or the database's URL.
  std::string name_of(const Schema& schema) const;

  /// A new connection, which never blocks the writer. The tables may be missing or old.
  std::unique_ptr<Store> reader(const Schema& schema) const;
  /// Creates or migrates the tables. Throws if another process writes this cluster's data in
  /// PostgreSQL, or if the directory for SQLite is on a network file system.
  std::shared_ptr<StoreWriter> writer(const Schema& schema);
  /// The same, but it throws once its file has been removed. SQLite would keep writing to it.
  std::shared_ptr<StoreWriter> guarded_writer(const Schema& schema);

 private:
  std::shared_ptr<Lease> lease();

  const std::string directory_;
  const std::optional<DatabaseLogin> database_;
  const std::string cluster_;
  std::mutex mutex_;
  std::shared_ptr<Lease> lease_;
};

/// Throws if the directory is on a network file system, where SQLite's locks do not work.
void require_local_disk(const std::string& directory);

/// Makes an empty private file, unless the path exists. It follows no symbolic link. If root makes
/// the file, it belongs to the directory's owner.
void create_for_owner(const std::string& path);

}  // namespace steward
