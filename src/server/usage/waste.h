#pragma once

#include "core/model/tariff.h"
#include "server/client/usage_queries.h"

namespace steward::usage {

struct RunTerms {
  uint64_t cpus_per_core = 1;
  int64_t billing = 0;  ///< As Slurm has recorded it.
};

/// What one run reserved and did not use. The wasted money is what the run would have saved under
/// the partition's billing weights, if it had reserved only what it used. It is all 0 unless the
/// measurement is complete. GPUs whose use is unknown count as used.
Waste waste_of(const RecordedRun& run, RunTerms terms, const Tariff& tariff);

}  // namespace steward::usage
