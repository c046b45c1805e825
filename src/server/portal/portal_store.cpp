#include "server/portal/portal_store.h"

#include "core/base/log.h"

namespace steward::portal {
namespace {

constexpr const char* kPortalTables = R"(
-- portal_jobs has every run that ended between these two times.
CREATE TABLE portal_coverage (
  cluster TEXT PRIMARY KEY, earliest INTEGER NOT NULL, latest INTEGER NOT NULL
) WITHOUT ROWID;

-- A token is stored only as its SHA-256.
CREATE TABLE portal_sessions (
  cluster TEXT, digest TEXT, uid INTEGER NOT NULL, expires INTEGER NOT NULL,
  PRIMARY KEY (cluster, digest)
) WITHOUT ROWID;

-- `family` is the id of the run's array or heterogeneous job, or 0. `part` is its task or
-- component, and is -1 for the tasks that never got a record of their own.
CREATE TABLE portal_jobs (
  cluster TEXT, job_id INTEGER, submit INTEGER, "end" INTEGER NOT NULL,
  uid INTEGER NOT NULL, account TEXT NOT NULL, family INTEGER NOT NULL, part INTEGER NOT NULL,
  is_array INTEGER NOT NULL, "user" TEXT NOT NULL, "partition" TEXT NOT NULL, name TEXT NOT NULL,
  state TEXT NOT NULL, start INTEGER NOT NULL, seconds INTEGER NOT NULL, nodes TEXT NOT NULL,
  node_count INTEGER NOT NULL, cpus INTEGER NOT NULL, gpus INTEGER NOT NULL, memory INTEGER NOT NULL,
  PRIMARY KEY (cluster, job_id, submit)
) WITHOUT ROWID;
CREATE INDEX portal_jobs_by_end ON portal_jobs (cluster, "end", job_id, submit);
CREATE INDEX portal_jobs_of_user ON portal_jobs (cluster, uid, "end", job_id, submit);
CREATE INDEX portal_jobs_of_account ON portal_jobs (cluster, account, "end", job_id, submit);
CREATE INDEX portal_jobs_of_family ON portal_jobs (cluster, family, "end", job_id, submit)
  WHERE family <> 0;
)";

bool has_been_used(const Storage& storage) {
  if (!storage.is_postgres() && !file_exists(storage.name_of(portal_schema()))) return false;
  const std::unique_ptr<Store> store = storage.reader(portal_schema());
  return portal_schema().version_of(*store) != 0 &&
         store->integer("SELECT 1 FROM portal_coverage WHERE cluster = ?", {store->cluster()}) != 0;
}

}  // namespace

const Schema& portal_schema() {
  static const Schema kSchema{.name = "portal",
                              .file = "portal.db",
                              .application_id = 0x53747750,  // "StwP"
                              .tables = {"portal_coverage", "portal_sessions", "portal_jobs"},
                              .steps = {{kPortalTables}}};
  return kSchema;
}

PortalStore::PortalStore(Storage& storage) : storage_(storage) {
  try {
    has_begun_ = has_been_used(storage);
  } catch (const Error& error) {
    log::error("portal: {}", error.what());  // All else in stewardd works without it.
  }
}

std::shared_ptr<StoreWriter> PortalStore::writer() {
  const std::lock_guard lock(mutex_);
  if (!writer_) writer_ = storage_.guarded_writer(portal_schema());
  return writer_;
}

std::unique_ptr<Store> PortalStore::reader() {
  writer();  // This migrates the tables.
  return storage_.reader(portal_schema());
}

void PortalStore::begin_use(UnixTime now) {
  constexpr int64_t kSecondsOfFirstHistory = 31 * 24 * 3600;
  if (has_begun_) return;
  write([&](Store& store) {
    store.run("INSERT INTO portal_coverage VALUES (?1, ?2, ?2) ON CONFLICT DO NOTHING",
              {store.cluster(), now - kSecondsOfFirstHistory});
  });
  has_begun_ = true;
}

}  // namespace steward::portal
