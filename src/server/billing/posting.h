#pragma once

#include "core/model/job_run.h"
#include "server/billing/ledger/ledger.h"
#include "server/billing/settings.h"

namespace steward::billing {

struct Posted {
  size_t charged = 0;
  size_t corrected = 0;
  size_t kept = 0;  ///< Not corrected, because Slurm's record has lost something.
};

/// What to do with a record that has less than its run was charged for.
enum class OnLoss : uint8_t { dispute, correct };

/// Updates the ledger from Slurm's records, and puts the resulting messages into the outbox, in one
/// transaction. Posting a record again changes nothing.
Posted post(Ledger& ledger, const Settings& settings, const std::vector<JobRun>& runs,
            OnLoss on_loss = OnLoss::dispute);

}  // namespace steward::billing
