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
#include "slurm/client/nodes.h"

namespace steward::node {
namespace {

bool has_not_started(const Job& job, const slurm::JobOutline& outline) {
  if (!outline.is_batch) return outline.awaits_prolog;
  return (job.leader == 0 && job.node_count == 1) ||
         (outline.awaits_prolog && slurm::defers_batch_scripts());
}

/// A call that fails may still have taken effect, so each attempt begins with what the controller
/// says now, and any step may be repeated.
class Stopper {
 public:
  Stopper(const Job& job, const std::string& cause)
      : job_(job), cause_(cause), id_(job.leader == 0 ? job.id : job.leader) {}

  /// Throws if the controller refuses, or stays away for longer than a failover takes.
  void stop() {
    using namespace std::chrono_literals;
    for (const auto deadline = Clock::now() + 3min;; std::this_thread::sleep_for(1s)) {
      try {
        const slurm::JobOutline outline = slurm::load_job_outline(id_);
        answers_ = outline.is_known ? answers_ + 1 : kMostAnswers;
        attempt(outline);
        return;
      } catch (const Error& error) {
        if (answers_ >= kMostAnswers || Clock::now() > deadline) throw;
        log::error("job {} is not stopped yet: {}", job_.id, error.what());
      }
    }
  }

 private:
  static constexpr int kMostAnswers = 6;
  /// A site's policy may refuse our update of the job every time.
  static constexpr int kMostTriesToAllowRequeue = 3;

  void attempt(const slurm::JobOutline& outline) {
    if (!outline.is_known) throw Error("the controller knows no such job");
    // Its user, or another of its nodes, may have been first.
    if (outline.is_running && outline.restarts <= job_.restarts) end_run(outline);
    // The job keeps `--no-requeue` for its next run.
    for (const uint32_t part : allowed_) slurm::allow_requeue(part, false);
  }

  void end_run(const slurm::JobOutline& outline) {
    const RefusalNote note{outline.start, has_not_started(job_, outline), job_.node, cause_};
    try {
      slurm::set_admin_comment(id_, note.written_into(outline.admin_comment));
    } catch (const Error& error) {
      log::error("job {}: cannot note why it is stopped: {}", job_.id, error.what());
    }
    // `--no-requeue` is there so that a script never runs twice, and this one has not run yet.
    const bool may_allow = note.never_started && answers_ <= kMostTriesToAllowRequeue;
    if (!outline.is_batch || (!outline.parts_without_requeue.empty() && !may_allow)) {
      slurm::cancel_job(id_, fmt::format("Node {} cannot run the job: {}. Please submit it again.",
                                         job_.node, printable(cause_)));
      allowed_.clear();
      return;
    }
    for (const uint32_t part : outline.parts_without_requeue) {
      allowed_.insert(part);
      slurm::allow_requeue(part, true);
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
    Stopper(job, cause).stop();
    // slurmd may hear of the job's end only after it has started a task. That task finds this.
    std::filesystem::create_directories(directory_of(job.state_directory()));
    write_file(job.state_directory() + kRefusedSuffix, "");
    return true;
  } catch (const std::exception& error) {
    log::error("job {} is left to Slurm to stop: {}", job.id, error.what());
    return false;
  }
}

bool forget_refusal(const Job& job) {
  return unlink((job.state_directory() + kRefusedSuffix).c_str()) == 0;
}

}  // namespace steward::node
