#pragma once

#include "core/model/account_tree.h"
#include "core/store/store.h"
#include "server/access/visibility.h"

namespace steward::usage {

/// A WHERE clause for the tables of runs and of waste.
struct RunFilter {
  std::string clauses;
  Store::Values values;

  /// This cluster's runs, as far as `steward bill` would show their charges.
  static RunFilter visible(Store& store, const server::Visibility& visibility,
                           const AccountTree& accounts);
  void add(std::string_view clause, const Store::Values& its_values);
  void add_accounts(const Strings& accounts);
};

}  // namespace steward::usage
