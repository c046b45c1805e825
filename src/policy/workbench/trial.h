#pragma once

#include "policy/engine/policy.h"
#include "policy/engine/record.h"
#include "policy/workbench/client.h"
#include "policy/workbench/site.h"
#include "slurm/capture/captured_job.h"

namespace steward::workbench {

/// A submission, and perhaps an update to follow it.
struct Attempt {
  Command command;
  std::string user;
  /// The job's working directory, unless the job sets one. `~` is the user's home.
  std::string work_dir;
  Strings update;
  std::string update_by;         ///< The job's owner if it is empty.
  bool is_old_job = false;       ///< The job was submitted before there was a policy.
  std::optional<UnixTime> time;  ///< Now, if it is not given.
  /// What the user has submitted before. Each is still in the queue.
  std::vector<Command> other_jobs;
  bool counts_real_jobs = false;  ///< The user's jobs in the real queue count too.
};

/// One submission or update: a record for each component, up to the first that is refused.
struct Round {
  std::vector<policy::Record> records;

  bool is_accepted() const {
    return records.empty() || records.back().decision.answer == policy::Answer::accept;
  }
  std::string user_message() const;
};

struct Trial {
  Round submission;
  std::optional<Round> update;           ///< Only if there was a job to update.
  std::vector<slurm::CapturedJob> jobs;  ///< The components, as the policy has left them.
  Strings notes;

  const Round& last() const { return update ? *update : submission; }
};

/// Tries attempts under a policy, and changes nothing anywhere.
class Workbench {
 public:
  /// `config` is a steward.yaml, a job_submit.lua, or a directory of Lua modules. It forks, so make
  /// it before any thread.
  Workbench(Site site, const std::string& config);

  /// Throws if the private controller cannot start. run() does the same.
  void await_controller() { client_.await_controller(); }
  Trial run(const Attempt& attempt);

  const policy::Policy& policy() const { return policy_; }
  const Strings& warnings() const { return warnings_; }
  Site& site() { return site_; }

 private:
  Site site_;
  Client client_;
  Strings warnings_;
  policy::Policy policy_;
};

}  // namespace steward::workbench
