#pragma once

#include "server/billing/balances.h"
#include "server/notify/alerts/account_warnings.h"

namespace steward::billing {

/// The accounts that have used 80% or 100% of their valid grants, or whose money expires within 30
/// or 7 days. A warning gets a new key when the grants change.
notify::AccountWarnings budget_warnings(const Balances& balances, const AccountTree& tree,
                                        const std::string& cluster, const std::string& currency);

}  // namespace steward::billing
