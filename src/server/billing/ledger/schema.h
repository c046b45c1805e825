#pragma once

#include "core/store/migration.h"

namespace steward::billing {

/// `cluster` is needed only to migrate: it is given to the runs of a ledger that has no clusters.
Schema ledger_schema(const std::string& cluster = "");

}  // namespace steward::billing
