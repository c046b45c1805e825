#pragma once

#include "server/billing/ledger/ledger.h"
#include "server/billing/reruns.h"
#include "slurm/client/client.h"

namespace steward::billing {

/// Holds, releases or cancels the jobs. A failed action does not stop the others. The first failure
/// is thrown at the end.
void execute(slurm::Client& slurm, Ledger& ledger, const std::vector<RerunAction>& actions);

}  // namespace steward::billing
