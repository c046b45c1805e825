#pragma once

#include "core/base/text.h"
#include "core/store/sqlite.h"

namespace steward {

/// One kind of database file, in all its versions.
struct Schema {
  std::string_view name;  ///< For messages, such as "ledger".
  int64_t application_id;
  /// The SQL that takes a file from each version to the next, starting with an empty file. Never
  /// edit a step that has been released.
  Strings steps;

  /// 0 for an empty file. Throws if the file is of another kind, or from a newer Steward.
  int64_t version_of(Sqlite& file) const;
  bool is_current(Sqlite& file) const { return version_of(file) == std::ssize(steps); }
  /// Runs the steps that the file lacks, in one transaction. An older file is first copied to
  /// `<path>.version-<N>`, so that a site can return to the previous release.
  void migrate(Sqlite& file) const;
};

}  // namespace steward
