#pragma once

#include "server/billing/balances.h"

namespace steward::billing {

struct ShownBalance {
  Strings path;  ///< From the root to the account.
  const Payer* payer;
  const Balance* balance;
  bool has_all_figures;  ///< Otherwise the viewer may see only what is available.

  std::string user() const;
};

/// In the order of the tree. With a `wanted` account, only those that limit it or an account below
/// it. The result points into `all`.
std::vector<ShownBalance> visible_balances(const server::Visibility& visibility,
                                           const std::string& wanted, const AccountTree& tree,
                                           const Balances& all);

}  // namespace steward::billing
