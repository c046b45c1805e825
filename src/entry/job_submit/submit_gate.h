#pragma once

#include "policy/runtime/runtime.h"
#include "slurm/controller/cluster_watch.h"
#include "slurm/controller/job_request.h"
#include "slurm/lua/job_desc.h"

namespace steward {

/// Puts the policy engine to work in slurmctld: reads a request, gathers its context, and applies
/// the decision. The results are Slurm's error codes.
class SubmitGate {
 public:
  SubmitGate();

  int submit(job_desc_msg_t& job, uint32_t sender, std::string& message);
  int update(job_desc_msg_t& changes, void* job_record, uint32_t sender, std::string& message);

  void flush() { runtime_.flush(); }

 private:
  template <class Read, class Apply>
  int pass(const job_desc_msg_t& descriptor, const Read& read_request, const Apply& apply_change,
           std::string& message);
  policy::Decision decide(const policy::LoadedPolicy* loaded, policy::Record& record,
                          slurm::LiveRequest live);
  policy::Decision decide_with_funds(const policy::Policy& policy, const Request& request,
                                     policy::Context& context, slurm::LiveRequest live);
  void gather(const policy::Policy& policy, const Request& request, policy::Context& context);
  policy::Decision judge(const policy::Policy& policy, const Request& request,
                         policy::Context& context, slurm::LiveRequest live);
  bool await_onboarding(const policy::Policy& policy, policy::Record& record);
  void gather_accounting(const policy::Policy& policy, const Request& request,
                         policy::Context& context);

  policy::Runtime runtime_;
  slurm::ClusterWatch cluster_;
  slurm::UpdateEdits update_edits_;
};

}  // namespace steward
