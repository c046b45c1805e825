#pragma once

#include "server/billing/forecaster.h"

namespace steward::server {

/// Says whether steward.yaml has a `budget` rule that is enforced on a job. Like the controller, it
/// follows edits of the file, and keeps the last good rule while the file is broken.
billing::BudgetScope budget_scope_in(const std::string& config);

}  // namespace steward::server
