#pragma once

#include "server/billing/ledger/ledger.h"
#include "server/billing/reruns.h"

namespace steward::billing {

/// Holds, releases or cancels the jobs. One that fails does not stop the others; the first failure
/// is thrown at the end.
void carry_out(Ledger& ledger, const std::vector<RerunAction>& actions);

}  // namespace steward::billing
