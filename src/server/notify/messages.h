#pragma once

#include "core/model/job_run.h"
#include "core/model/money.h"
#include "server/notify/publisher.h"

// The first fields of each are those that consumers of spank_report and jobcomp_report know.
namespace steward::notify {

/// What a run is charged at.
struct Terms {
  Factor factor;
  bool is_assumed = false;  ///< The factor was not seen at the time.
  Price price;
};

struct Charge {
  JobRun run;
  Terms terms;

  Money amount() const {
    return cost_of(run.billing, run.billed_seconds(), terms.factor, terms.price);
  }
};

struct Issuer {
  std::string cluster;
  std::string currency;
};

Message start_message(const Issuer& issuer, const Charge& charge);
Message end_message(const Issuer& issuer, const Charge& charge);
/// An end message whose time and costs are what `now` adds to `before`, so that sums stay right.
/// If the run has another account, user, partition or QOS now, one takes back all and one adds all.
std::vector<Message> correction_messages(const Issuer& issuer, const Charge& before,
                                         const Charge& now, int64_t revision);

/// What spank_report sends from each srun: its nine fields alone. The factor may be unknown.
Message step_message(const std::string& cluster, const JobRun& run, std::optional<Factor> factor,
                     const std::string& step);

}  // namespace steward::notify
