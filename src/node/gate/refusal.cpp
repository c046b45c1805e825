#include "node/gate/refusal.h"

#include <unistd.h>

#include <filesystem>
#include <set>
#include <thread>

#include "core/base/duration.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/model/health_notes.h"
#include "core/os/file.h"
#include "node/gate/protocol.h"
#include "slurm/client/node_jobs.h"
#include "slurm/client/nodes.h"

namespace steward::node {
namespace {

bool has_not_started(const Job& job, const JobRecord& record) {
  if (!record.is_batch) return slurm::awaits_prolog(record);
  return (job.leader == 0 && job.node_count == 1) ||
         (slurm::awaits_prolog(record) && slurm::defers_batch_scripts());
}

/// An RPC that fails may still have taken effect. So each attempt first reloads the job, and every
/// step is safe to repeat.
class JobStopper {
 public:
  JobStopper(const Job& job, const std::string& cause)
      : job_(job), cause_(cause), id_(job.leader == 0 ? job.id : job.leader) {}

  /// Throws if the controller refuses, or is unreachable for longer than a failover takes.
  void stop() {
    using namespace std::chrono_literals;
    for (const auto deadline = Clock::now() + 3min;; std::this_thread::sleep_for(1s)) {
      try {
        const std::vector<JobRecord> components = slurm::load_job_components(id_);
        answers_ = components.empty() ? kMaxAnswers : answers_ + 1;
        attempt(components);
        return;
      } catch (const Error& error) {
        if (answers_ >= kMaxAnswers || Clock::now() > deadline) throw;
        log::error("job {} is not stopped yet: {}", job_.id, error.what());
      }
    }
  }

 private:
  static constexpr int kMaxAnswers = 6;
  /// A site's policy may refuse our update of the job every time.
  static constexpr int kMaxTriesToAllowRequeue = 3;

  void attempt(const std::vector<JobRecord>& components) {
    if (components.empty()) throw Error("the controller does not know the job");
    const JobRecord& record = components.front();
    // The user, or another node of the job, may have ended this run already.
    if (record.holds_nodes() && record.restarts <= job_.restarts) end_run(components);
    // The job keeps `--no-requeue` for its next run.
    for (const uint32_t id : allowed_) slurm::allow_requeue(id, false);
  }

  void end_run(const std::vector<JobRecord>& components) {
    const JobRecord& record = components.front();
    const RefusalNote note{record.start, has_not_started(job_, record), job_.node, cause_};
    try {
      slurm::set_admin_comment(id_, note.written_into(record.admin_comment));
    } catch (const Error& error) {
      log::error("job {}: cannot record the cause in its AdminComment: {}", job_.id, error.what());
    }
    // `--no-requeue` is there so that a script never runs twice, and this one has not run yet.
    const bool may_allow = note.never_started && answers_ <= kMaxTriesToAllowRequeue;
    if (!record.is_batch ||
        (!std::ranges::all_of(components, &JobRecord::may_requeue) && !may_allow)) {
      slurm::cancel_job(
          record, fmt::format("Node {} cannot run the job: {}. Please submit it again.", job_.node,
                              printable(cause_)));
      allowed_.clear();
      return;
    }
    for (const JobRecord& component : components) {
      if (component.may_requeue) continue;
      allowed_.insert(component.id);
      slurm::allow_requeue(component.id, true);
    }
    slurm::requeue_if_running(id_);
  }

  const Job& job_;
  const std::string& cause_;
  uint32_t id_;
  int answers_ = 0;
  std::set<uint32_t> allowed_;
};

}  // namespace

bool refuse(const Job& job, const std::string& cause) {
  try {
    JobStopper(job, cause).stop();
    // slurmd may start a task before it learns that the job has ended. That task finds this file
    // and exits.
    std::filesystem::create_directories(directory_of(job.state_directory()));
    write_file(job.state_directory() + kRefusedSuffix, "");
    return true;
  } catch (const std::exception& error) {
    log::error("cannot stop job {}, so the prolog fails and Slurm stops it: {}", job.id,
               error.what());
    return false;
  }
}

bool forget_refusal(const Job& job) {
  return unlink((job.state_directory() + kRefusedSuffix).c_str()) == 0;
}

}  // namespace steward::node
