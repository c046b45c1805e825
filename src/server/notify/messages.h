#pragma once

#include "core/model/charge.h"
#include "server/notify/publisher.h"

// The first fields of each message are those that consumers of spank_report and jobcomp_report
// know.
namespace steward::notify {

Message start_message(const std::string& currency, const Charge& charge);
Message end_message(const std::string& currency, const Charge& charge);
/// An end message whose time and costs are what `now` adds to `before`, so that sums stay right.
/// If the run has another account, user, partition or QOS now, one message takes back the
/// old charge and a second adds the new one.
std::vector<Message> correction_messages(const std::string& currency, const Charge& before,
                                         const Charge& now, int64_t revision);

/// What spank_report sends from each srun: its nine fields alone. The factor may be unknown.
Message step_message(const JobRun& run, std::optional<Factor> factor, const std::string& step);

}  // namespace steward::notify
