#pragma once

#include "billing/ledger.h"
#include "billing/settings.h"

namespace steward::billing {

struct Posted {
  size_t charged = 0;
  size_t corrected = 0;
};

/// Brings the ledger into line with these records of Slurm's, and puts the messages that are due
/// into the outbox, in one transaction. Posting a record again changes nothing.
Posted post(Ledger& ledger, const Settings& settings, const std::vector<JobRun>& runs);

}  // namespace steward::billing
