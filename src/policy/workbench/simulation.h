#pragma once

#include "policy/engine/policy.h"
#include "policy/engine/record.h"
#include "policy/workbench/simulated_controller.h"

namespace steward::workbench {

/// Does for one attempt what the plugin and slurmctld would.
class Simulation {
 public:
  /// `time` is Unix time in milliseconds.
  Simulation(const policy::Policy& policy, Site& site, const Person& owner, int64_t time)
      : policy_(policy), site_(site), owner_(owner), time_(time), controller_(site) {}

  void add_to_queue(JobRecord job) { queue_.push_back(std::move(job)); }
  /// The rules may change the job. If they reject it, it counts as a job from before the policy.
  void add_to_queue(std::vector<slurm::CapturedJob> components);

  policy::Record submit(slurm::CapturedJob& job);
  /// Fills in what Slurm adds to a job that it has accepted.
  void store(slurm::CapturedJob& job) const;
  policy::Record update(slurm::CapturedJob& job, std::span<const slurm::CapturedJob> all,
                        slurm::CapturedJob changes, const Person& sender);

  bool lacks_balances() const { return policy_.needs.budget && !funds().budget; }
  bool was_asked_for_jobs() const { return controller_.was_asked_for_jobs(); }

 private:
  policy::Funds funds() const;
  policy::Context context() const;
  policy::JobTotals totals(const policy::Scope& scope, const policy::Job& judged) const;
  policy::Record decide(slurm::CapturedJob& sent,
                        const std::function<void(policy::Record&)>& read_request);
  policy::Decision evaluate(policy::Record& record, const slurm::CapturedJob& sent) const;
  policy::Decision evaluate_again(policy::Record& record, const slurm::CapturedJob& sent) const;
  bool onboard(const policy::Decision& decision);

  const policy::Policy& policy_;
  Site& site_;
  const Person& owner_;
  int64_t time_;
  SimulatedController controller_;
  std::vector<JobRecord> queue_;
  std::vector<Request> queued_before_;
  std::vector<JobSpec> components_;
};

}  // namespace steward::workbench
