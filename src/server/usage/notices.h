#pragma once

#include "server/client/usage_queries.h"
#include "server/notify/notice.h"
#include "server/usage/idle_rule.h"

// The words of the topic `waste`.
namespace steward::usage {

/// Such as `its GPUs have been idle for 2 hours`.
std::string idle_cause(const Action& action, int64_t seconds);

/// For the step `warn` or `cancel`.
notify::Notice idle_notice(const JobRecord& job, const std::string& owner, const Action& action,
                           int64_t seconds, IdleStep step, UnixTime now);

/// `jobs` are the user's worst in the week that began on `monday`.
notify::Notice weekly_notice(const std::string& user, Day monday, const WasteRanking& jobs);

}  // namespace steward::usage
