#pragma once

#include "core/store/storage.h"
#include "support.h"

namespace steward::testing {

/// A new, empty database on a PostgreSQL that runs as long as the tests do.
DatabaseLogin new_database();

/// For tests that run once with each kind of database.
class OnBothDatabases : public ::testing::TestWithParam<Store::Engine> {
 protected:
  static bool is_postgres() { return GetParam() == Store::Engine::postgres; }

  TemporaryDirectory directory;
  std::optional<DatabaseLogin> database =
      is_postgres() ? std::optional(new_database()) : std::nullopt;
  Storage storage{directory / "state", database, "lab"};
};

#define RUN_ON_BOTH_DATABASES(Suite)                                                               \
  INSTANTIATE_TEST_SUITE_P(, Suite,                                                                \
                           ::testing::Values(Store::Engine::sqlite, Store::Engine::postgres),      \
                           [](const auto& test) {                                                  \
                             return test.param == Store::Engine::sqlite ? "SQLite" : "PostgreSQL"; \
                           })

/// Makes every INSERT or DELETE on the table fail with "no room", until the trigger `fault` is
/// dropped.
void break_table(Store& store, std::string_view table, std::string_view operation);
void repair_table(Store& store, std::string_view table);

}  // namespace steward::testing
