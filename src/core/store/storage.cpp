#include "core/store/storage.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <filesystem>

namespace steward {
namespace {

/// By the number that statfs gives.
constexpr auto kNetworkFileSystems = std::to_array<std::pair<uint32_t, std::string_view>>({
    {0x6969, "NFS"},
    {0x0bd00bd0, "Lustre"},
    {0x47504653, "GPFS"},
    {0x19830326, "BeeGFS"},
    {0x00c36400, "CephFS"},
    {0xaad7aaea, "PanFS"},
    {0x18031977, "WekaFS"},
    {0xff534d42, "CIFS"},
    {0xfe534d42, "SMB"},
    {0x5346414f, "AFS"},
    {0x01161970, "GFS2"},
    {0x7461636f, "OCFS2"},
});

/// Lets threads share one connection.
class LockedWriter final : public StoreWriter {
 public:
  explicit LockedWriter(std::unique_ptr<Store> store) : store_(std::move(store)) {}

  void write(const std::function<void(Store&)>& work) override {
    const std::lock_guard lock(mutex_);
    store_->transaction([&] { work(*store_); });
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<Store> store_;
};

std::shared_ptr<StoreWriter> file_writer(const std::string& path, const Schema& schema,
                                         const std::string& cluster) {
  auto file = std::make_unique<Sqlite>(path, Sqlite::Access::write, cluster);
  schema.migrate(*file);
  file->run_script(
      "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 33554432; PRAGMA temp_store = "
      "MEMORY");
  file->run_script(schema.is_durable ? "PRAGMA synchronous = FULL; PRAGMA cache_size = -24000"
                                     : "PRAGMA synchronous = NORMAL");
  return std::make_shared<LockedWriter>(std::move(file));
}

std::shared_ptr<StoreWriter> writer_without_lease(const DatabaseLogin& login,
                                                  const std::string& cluster) {
  auto server = std::make_unique<Postgres>(login, Postgres::Role::shared_writer, cluster);
  create_own_schema(*server);
  return std::make_shared<LockedWriter>(std::move(server));
}

class GuardedWriter final : public StoreWriter {
 public:
  GuardedWriter(std::shared_ptr<StoreWriter> writer, std::string path)
      : writer_(std::move(writer)), path_(std::move(path)), opened_(FileStamp::of(path_)) {}

  void write(const std::function<void(Store&)>& work) override {
    if (FileStamp::of(path_).inode != opened_.inode)
      throw Error("{} was removed or replaced while in use; restart stewardd", path_);
    writer_->write(work);
  }

 private:
  std::shared_ptr<StoreWriter> writer_;
  std::string path_;
  FileStamp opened_;
};

}  // namespace

std::string Storage::name_of(const Schema& schema) const {
  return database_ ? database_->url : fmt::format("{}/{}", directory_, schema.file);
}

std::unique_ptr<Store> Storage::reader(const Schema& schema) const {
  if (database_) return std::make_unique<Postgres>(*database_, Postgres::Role::reader, cluster_);
  return std::make_unique<Sqlite>(name_of(schema), Sqlite::Access::read, cluster_);
}

std::shared_ptr<StoreWriter> Storage::writer(const Schema& schema) {
  if (database_) {
    std::shared_ptr<StoreWriter> shared =
        schema.needs_lease ? lease() : writer_without_lease(*database_, cluster_);
    schema.migrate(*shared);
    return shared;
  }
  std::filesystem::create_directories(directory_);
  require_local_disk(directory_);
  create_for_owner(name_of(schema));
  return file_writer(name_of(schema), schema, cluster_);
}

std::shared_ptr<Lease> Storage::lease() {
  const std::lock_guard lock(mutex_);
  if (lease_) return lease_;
  auto wanted = std::make_shared<Lease>(database_.value(), cluster_);
  if (!wanted->try_acquire()) {
    throw Error("cluster {} already has a writer in {}: {}, which is a stewardd or an import",
                cluster_, database_->url, wanted->holder());
  }
  return lease_ = std::move(wanted);
}

std::shared_ptr<StoreWriter> Storage::guarded_writer(const Schema& schema) {
  return is_postgres() ? writer(schema)
                       : std::make_shared<GuardedWriter>(writer(schema), name_of(schema));
}

void require_local_disk(const std::string& directory) {
  struct statfs found{};
  if (statfs(directory.c_str(), &found) < 0) return;
  for (const auto& [number, name] : kNetworkFileSystems) {
    if (static_cast<uint32_t>(found.f_type) != number) continue;
    throw Error(
        "{} is on {}, where SQLite can damage its files. Move 'service.state' to a local disk. For "
        "two hosts that share their data, use PostgreSQL with 'service.database'",
        directory, name);
  }
}

void create_for_owner(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file.get() < 0 && errno == EEXIST) return;
  checked(file.get(), "cannot create", path);
  struct stat directory{};
  if (geteuid() == 0 && stat(directory_of(path).c_str(), &directory) == 0)
    checked(fchown(file.get(), directory.st_uid, directory.st_gid), "cannot change the owner of",
            path);
}

}  // namespace steward
