#pragma once

#include <functional>

#include "server/billing/balances.h"

// Slurm asks no submit plugin before it runs a requeued job or a scrontab job again, so stewardd
// applies the budget to those runs. It does the same for a job that has waited for so long that
// other grants must pay for it. This decides, and changes nothing in Slurm.
namespace steward::billing {

struct Rerun {
  JobRecord job;
  std::optional<Claim> claim;  ///< Nullopt if the run costs nothing.
};

struct RerunAction {
  enum class Kind : uint8_t { hold, release, remove_note, cancel };

  Kind kind;
  JobRecord job;
  std::string reason;  ///< For the job's owner. Empty when a hold ends.

  /// The job's AdminComment afterwards: the site's own text, then `[Steward budget: REASON]`.
  std::string admin_comment() const;
};

bool has_budget_note(const JobRecord& job);

/// Whether stewardd decides on such a job before its cost counts: the job waits, and nobody else
/// has held it.
bool awaits_decision(const JobRecord& job);

struct RerunPolicy {
  const std::string& currency;
  UnixTime now;
  /// Whether the policy enforces the budget rule on this job.
  std::function<bool(const JobRecord&)> is_under_budget;

  /// `balances` and `claims` lack the runs that await a decision, and gain those that may run.
  std::vector<RerunAction> decide(std::vector<Rerun> reruns, Balances& balances,
                                  Claims& claims) const;
};

}  // namespace steward::billing
