#pragma once

#include "core/store/store.h"
#include "server/usage/settings.h"

namespace steward::usage {

/// From Monday at 08:00 on, posts the summaries of the week before, unless they have been posted.
/// `usage` must be in a transaction.
void post_weekly_summaries(Store& usage, StoreWriter& outbox, const Settings& settings,
                           const std::string& currency, UnixTime now);

}  // namespace steward::usage
