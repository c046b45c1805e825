#pragma once

#include "core/store/store.h"
#include "server/fleet/plan/plan.h"

namespace steward::fleet {

/// Posts one notice with all the alerts that have not been told before.
void post_alerts(StoreWriter& outbox, const notify::Settings& settings, std::vector<Alert> alerts,
                 UnixTime now);

}  // namespace steward::fleet
