#include "core/store/migration.h"

#include <filesystem>

#include "core/base/error.h"

namespace steward {
namespace {

int64_t version_in_file(const Schema& schema, Store& file) {
  const int64_t version = file.integer("PRAGMA user_version");
  const bool is_empty = version == 0 && file.integer("SELECT count(*) FROM sqlite_schema") == 0;
  if (!is_empty && file.integer("PRAGMA application_id") != schema.application_id)
    throw Error("{} is a database, but not a {}", file.name(), schema.name);
  return version;
}

int64_t version_on_server(const Schema& schema, Store& server) {
  if (server.integer("SELECT 1 WHERE to_regclass('steward.versions') IS NULL") != 0) return 0;
  return server.integer("SELECT version FROM versions WHERE name = ?", {std::string(schema.name)});
}

void run_steps(const Schema& schema, Store& store, int64_t version) {
  const int64_t first_shared = std::ssize(schema.file_conversions) + 1;
  for (; version > 0 && version < first_shared; ++version)
    store.run_script(schema.file_conversions[version - 1]);
  const int64_t done = version == 0 ? 0 : version - first_shared + 1;
  for (const Schema::Step& step : std::span(schema.steps).subspan(done)) {
    store.run_script(
        step.script + ";" +
        (store.engine() == Store::Engine::sqlite ? step.sqlite_only : step.postgres_only));
  }
}

}  // namespace

int64_t Schema::version_of(Store& store) const {
  const int64_t version = store.engine() == Store::Engine::sqlite ? version_in_file(*this, store)
                                                                  : version_on_server(*this, store);
  if (version < 0 || version > latest_version()) {
    throw Error(
        "{} is a {} of version {}, from a newer Steward; this release reads up to version {}",
        store.name(), name, version, latest_version());
  }
  return version;
}

void Schema::migrate(Sqlite& sqlite) const {
  const int64_t version = version_of(sqlite);
  if (version == latest_version()) return;
  if (version > 0) {
    remove_newer_syntax(sqlite);
    const std::string copy = fmt::format("{}.version-{}", sqlite.name(), version);
    std::filesystem::remove(copy);  // From an attempt that failed.
    sqlite.copy_to(copy);
  }
  sqlite.transaction([&] {
    run_steps(*this, sqlite, version);
    sqlite.run_script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                  application_id, latest_version()));
  });
}

void Schema::migrate(StoreWriter& postgres) const {
  postgres.write([&](Store& store) {
    if (is_current(store)) return;
    // Another cluster's stewardd may be starting at the same time.
    store.run_script("LOCK TABLE versions IN EXCLUSIVE MODE");
    run_steps(*this, store, version_of(store));
    store.run("INSERT INTO versions VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET version = ?2",
              {std::string(name), latest_version()});
  });
}

void create_own_schema(Store& postgres) {
  if (postgres.integer("SELECT 1 WHERE to_regclass('steward.leaders') IS NULL") == 0) return;
  // The lock is for processes that start at the same time. No lease has the number 0.
  postgres.run_script(R"(
      SELECT pg_advisory_xact_lock(1400141668, 0);
      DO $$ BEGIN IF to_regnamespace('steward') IS NULL THEN CREATE SCHEMA steward; END IF; END $$;
      CREATE TABLE IF NOT EXISTS versions (name TEXT PRIMARY KEY, version INTEGER NOT NULL);
      CREATE TABLE IF NOT EXISTS leaders (
        cluster TEXT PRIMARY KEY, process TEXT NOT NULL, heartbeat INTEGER NOT NULL,
        controllers TEXT NOT NULL DEFAULT ''))");
}

void remove_newer_syntax(Sqlite& file) {
  // With this setting an older SQLite also ignores the definitions that it cannot parse.
  file.run_script("PRAGMA writable_schema = ON");
  file.transaction([&] {
    file.run_script(fmt::format(R"(
        UPDATE sqlite_master SET sql = replace(replace(replace(sql, ') STRICT,', ')'), ') STRICT', ')'),
          'ON CONFLICT DO', 'ON CONFLICT (period, account, uid, user, partition, qos) DO');
        PRAGMA schema_version = {})",
                                file.integer("PRAGMA schema_version") + 1));
  });
  file.run_script("PRAGMA writable_schema = RESET");
}

std::string sql_literal(std::string_view text) {
  return fmt::format("'{}'", replaced(text, "'", "''"));
}

}  // namespace steward
