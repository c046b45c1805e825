#pragma once

#include "policy/runtime/budget_watch.h"
#include "policy/runtime/onboarder.h"
#include "policy/runtime/recent_use_watch.h"
#include "policy/runtime/statistics.h"
#include "policy/runtime/user_directory.h"
#include "policy/runtime/user_jobs.h"

namespace steward::policy {

/// The state that a controller keeps for the engine: the policy in force, users, side effects and
/// the decision log. Every wait in it has a deadline.
class Runtime {
 public:
  struct Site {
    std::string slurm_conf;
    std::string state_directory;  ///< For the last good policy and the statistics.
    std::string cluster;
    /// A backup that stands by shares the state directory, and must write nothing there.
    bool (*is_in_charge)() = nullptr;
    slurm::JobTable* jobs = nullptr;
  };

  /// Waits a little for the first policy, so that the first job finds it.
  explicit Runtime(Site site);

  /// Waits for the files to be read once, until a few seconds after the start. Null if they have
  /// not been.
  std::shared_ptr<const LoadedPolicy> policy();

  /// Whether this controller may write to the state directory.
  bool is_in_charge() const;

  UserDirectory& users() { return users_; }
  Onboarder& onboarder() { return onboarder_; }
  BudgetWatch& budget() { return budget_; }
  const RecentUseWatch& recent_uses() const { return recent_uses_; }

  /// Starts to add the job's owner to the accounts that a decision asks for.
  void start_onboarding(const Record& record, const Policy& policy);

  /// Starts a decision's side effects, and logs and counts it. This cannot fail, so it never
  /// changes a verdict. `policy` is null if no policy was loaded.
  void conclude(std::unique_ptr<Record> record, std::shared_ptr<const Policy> policy,
                Clock::time_point started) noexcept;

  /// For when the controller exits.
  void flush();

 private:
  Milliseconds follow_files();
  std::shared_ptr<UserJobs> user_jobs_for(const Policy& policy);
  Milliseconds index_jobs();
  Milliseconds publish_statistics();

  Site site_;
  Clock::time_point started_ = Clock::now();
  std::atomic<Clock::time_point> last_request_;
  UserDirectory users_;
  Onboarder onboarder_;
  BudgetWatch budget_;
  RecentUseWatch recent_uses_;
  DecisionLog log_;
  Statistics statistics_;

  mutable std::mutex mutex_;
  std::condition_variable has_policy_;
  std::shared_ptr<const LoadedPolicy> policy_;

  PolicyLoader loader_;
  std::string published_;
  Worker indexer_;
  Worker follower_;
  Worker publisher_;
};

}  // namespace steward::policy
