#pragma once

#include "core/model/job_run.h"
#include "core/model/money.h"

namespace steward {

/// The factor and the price for a run.
struct Terms {
  Factor factor;
  bool is_assumed = false;  ///< stewardd did not see the factor at the start of the run.
  Price price;
};

struct Charge {
  JobRun run;
  Terms terms;

  Money amount() const {
    return cost_of(run.billing, run.billed_seconds(), terms.factor, terms.price);
  }
};

}  // namespace steward
