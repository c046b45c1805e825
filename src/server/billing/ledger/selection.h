#pragma once

#include "core/base/calendar.h"
#include "server/access/visibility.h"
#include "server/billing/ledger/validity.h"

namespace steward::billing {

/// The cluster of a grant that covers all of them.
inline const std::string kAllClusters;

/// The part of the ledger that a query reads: what was asked for, within what the caller may see.
struct Selection {
  server::Visibility visibility;
  std::string account;  ///< With the accounts below it. Empty for all.
  std::string user;     ///< Empty for all.
  std::optional<Day> from;
  std::optional<Day> to;
  std::string cluster;  ///< Empty for all. Grants to all clusters are always included.

  Day first_day() const { return from.value_or(Validity::kAlways); }
  Day last_day() const { return to.value_or(Validity::kForEver); }
};

}  // namespace steward::billing
