#include "node/refusal.h"

#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "model/health_notes.h"
#include "node/protocol.h"
#include "slurm/nodes.h"

namespace steward::node {
namespace {

bool has_not_started(const Job& job, const slurm::JobOutline& outline) {
  if (!outline.is_batch) return outline.awaits_prolog;
  return (job.leader == 0 && job.node_count == 1) ||
         (outline.awaits_prolog && slurm::defers_batch_scripts());
}

/// `--no-requeue` is there so that a script never runs twice, and this one has not run yet. The
/// job keeps the option for its next run.
void requeue_in_spite_of_option(uint32_t id, const std::vector<uint32_t>& parts) {
  const auto restore = [&] {
    for (const uint32_t part : parts) slurm::allow_requeue(part, false);
  };
  try {
    for (const uint32_t part : parts) slurm::allow_requeue(part, true);
    slurm::requeue_if_running(id);
  } catch (const Error&) {
    restore();
    throw;
  }
  restore();
}

void stop(const Job& job, const std::string& cause) {
  const uint32_t id = job.leader == 0 ? job.id : job.leader;
  const slurm::JobOutline outline = slurm::load_job_outline(id);
  if (!outline.is_known) throw Error("the controller knows no such job");
  // Its user, or another of its nodes, may have been first.
  if (!outline.is_running || outline.restarts > job.restarts) return;
  const RefusalNote note{outline.start, has_not_started(job, outline), job.node, cause};
  try {
    slurm::set_admin_comment(id, note.written_into(outline.admin_comment));
  } catch (const Error& error) {
    log::error("job {}: cannot note why it is stopped: {}", job.id, error.what());
  }
  try {
    if (outline.is_batch && (outline.parts_without_requeue.empty() || note.never_started)) {
      requeue_in_spite_of_option(id, outline.parts_without_requeue);
      return;
    }
  } catch (const Error& error) {
    log::error("job {} cannot be requeued: {}", job.id, error.what());
    // A job that may be requeued is never cancelled for a controller that was slow to answer.
    if (outline.parts_without_requeue.empty()) throw;
    if (!slurm::load_job_outline(id).is_running) return;
  }
  slurm::cancel_job(id, fmt::format("Node {} cannot run the job: {}. Please submit it again.",
                                    job.node, printable(cause)));
}

}  // namespace

bool refuse(const Job& job, const std::string& cause) {
  try {
    stop(job, cause);
    // slurmd may hear of the job's end only after it has started a task. That task finds this.
    std::filesystem::create_directories(folder_of(job.state_folder()));
    write_file(job.state_folder() + kRefusedSuffix, "");
    return true;
  } catch (const std::exception& error) {
    log::error("job {} is left to Slurm to stop: {}", job.id, error.what());
    return false;
  }
}

void forget_refusal(const Job& job) { unlink((job.state_folder() + kRefusedSuffix).c_str()); }

}  // namespace steward::node
