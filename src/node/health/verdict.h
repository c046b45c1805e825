#pragma once

#include "node/health/runner.h"

namespace steward::health {

/// Acts on a run's results: drains or resumes the node, updates its Comment, and remembers which
/// lines have passed. A failure on trial for which the node is not drained becomes a warning.
/// Returns a line for each thing that was done, or could not be.
Strings act_on(Outcome& outcome, const Run& run);

}  // namespace steward::health
