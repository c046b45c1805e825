#pragma once

#include "policy/runtime/runtime.h"
#include "slurm/controller/cluster_watch.h"
#include "slurm/controller/live_job.h"

namespace steward::policy {

/// Runs the policy engine in slurmctld: reads a request, gathers its context, and applies the
/// decision. The results are 0 or one of Slurm's error codes.
class SubmitGate {
 public:
  SubmitGate();

  int submit(const slurm::LiveJob& job, uint32_t sender, std::string& message);
  int update(const slurm::LiveJob& changes, uint32_t sender, std::string& message);
  void flush() { runtime_.flush(); }

 private:
  template <class Read>
  int handle(const slurm::LiveJob& job, const Read& read_request, std::string& message);
  Decision decide(const LoadedPolicy* loaded, Record& record, const slurm::LiveJob& job);
  void judge_and_apply(const LoadedPolicy& loaded, Record& record, const slurm::LiveJob& job);
  /// Whether stewardd may have to check the job's budget again before it starts.
  bool is_judged_again(const Request& request);
  Decision judge(const Policy& policy, const Request& request, Context& context,
                 const slurm::LiveJob& job);
  void gather(const Policy& policy, const Request& request, Context& context);
  void gather_accounting(const Policy& policy, const Request& request, Context& context);
  bool await_onboarding(const Policy& policy, Record& record);

  Runtime runtime_;
  slurm::ClusterWatch cluster_;
  log::RepeatedError counting_error_;  ///< Under the mutex of UserJobs.
};

}  // namespace steward::policy
