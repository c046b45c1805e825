#pragma once

#include <map>

#include "core/model/money.h"
#include "core/store/store.h"

// Each stewardd sees only its own queue. So it stores what that queue may cost, for the others.
namespace steward::billing {

/// By account, without the accounts below it.
using ClaimSums = std::map<std::string, Money>;

/// Replaces this cluster's sums.
void save_claims(Store& store, const ClaimSums& sums);
/// By cluster.
std::map<std::string, ClaimSums> read_claims(Store& store);

}  // namespace steward::billing
