#pragma once

#include "core/store/migration.h"

namespace steward {

/// Copies a schema's tables between two stores of any kind. Both must have its latest version.
class TableCopy {
 public:
  /// With a `cluster`, it copies only that cluster's rows, and the target may hold those of others.
  /// Without one, the target must be empty.
  TableCopy(const Schema& schema, Store& source, std::optional<std::string> cluster)
      : schema_(schema), source_(source), cluster_(std::move(cluster)) {}

  /// For PostgreSQL: takes a range of ids in each table, which other clusters then do not use. Rows
  /// keep their ids in a table that has never had a row. Call this in a short transaction.
  void reserve_ids(Store& target);

  /// Writes every row, reads them all back, and throws if they differ from the source. Returns
  /// their number. Both stores must be in a transaction.
  int64_t run(Store& target);

 private:
  int64_t copy_table(const std::string& table, Store& target);

  const Schema& schema_;
  Store& source_;
  std::optional<std::string> cluster_;
  std::map<std::string, int64_t> id_offsets_;
};

}  // namespace steward
