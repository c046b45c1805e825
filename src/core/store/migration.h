#pragma once

#include "core/base/text.h"
#include "core/store/sqlite.h"

namespace steward {

/// The tables of one feature, in all their versions. In SQLite they have a file of their own.
struct Schema {
  struct Step {
    std::string script;
    std::string sqlite_only;
    std::string postgres_only;
  };

  std::string_view name;  ///< It is stored, and appears in messages: "ledger".
  std::string_view file;
  int64_t application_id;
  /// False if a power cut may lose the last few changes, which saves waiting for the disk.
  bool is_durable = false;
  /// False if every write is safe to repeat, so that a standby may write too.
  bool needs_lease = true;
  /// Each has a column `cluster`. If it has a column `id`, the database assigns that.
  Strings tables;
  /// For the versions that existed only as files: from 1 to 2, and so on.
  Strings file_conversions;
  /// The first step creates the version to which those conversions lead. Each further step makes
  /// the next version. Never edit a step that has been released.
  std::vector<Step> steps;

  int64_t latest_version() const { return std::ssize(file_conversions) + std::ssize(steps); }
  /// 0 if the tables do not exist. Throws for a file of another kind, or a newer Steward's version.
  int64_t version_of(Store& store) const;
  bool is_current(Store& store) const { return version_of(store) == latest_version(); }

  /// Runs the steps that the file lacks, in one transaction. An older file is first copied to
  /// `<path>.version-<N>`, so that a site can return to the previous release.
  void migrate(Sqlite& sqlite) const;
  /// The same in PostgreSQL, with no copy.
  void migrate(StoreWriter& postgres) const;
};

/// Creates the schema `steward` in PostgreSQL, with the tables of versions and leaders, if needed.
void create_own_schema(Store& postgres);

/// Rewrites the definitions of a file from release 0.1.0 without the syntax that needs SQLite 3.37.
/// The rows do not change, and that release can still open the file.
void remove_newer_syntax(Sqlite& file);

/// A text as an SQL literal, for scripts, which take no parameters.
std::string sql_literal(std::string_view text);

}  // namespace steward
