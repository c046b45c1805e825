// The entry points of job_submit_steward_capture.so, which `steward explain` and `steward test`
// load into a slurmctld of their own. It writes each request to a file, and then refuses it.
#include <fcntl.h>

#include "core/config/config_files.h"
#include "slurm/capture/capture_format.h"
#include "slurm/capture/captured_job.h"

extern "C" {
#include <slurm/spank.h>  // slurm_error
}

namespace steward {
namespace {

const char* capture_file() { return std::getenv(slurm::kCaptureVariable); }

bool capture(const job_desc_msg_t& job) noexcept {
  try {
    std::string packed;
    slurm::pack(job, packed);
    write_all(open_file(capture_file(), O_WRONLY | O_APPEND), packed, capture_file());
    return true;
  } catch (const std::exception& error) {
    slurm_error("steward: %s", error.what());
    return false;
  }
}

/// Slurm shows the next component only if it can store this one, and this controller knows nothing
/// of the real cluster. The dropped fields leak, which is harmless in a daemon that lives for
/// seconds.
void make_storable(job_desc_msg_t& job) {
  const job_desc_msg_t sent = job;
  slurm_init_job_desc_msg(&job);
  job.name = slurm_xstrdup(slurm::kCapturedJobName);
  job.work_dir = slurm_xstrdup("/");
  job.user_id = sent.user_id;
  job.group_id = sent.group_id;
  job.het_job_offset = sent.het_job_offset;
  job.script = sent.script;
  job.environment = sent.environment;
  job.env_size = sent.env_size;
  job.alloc_node = sent.alloc_node;
  job.alloc_sid = sent.alloc_sid;
  job.alloc_resp_port = sent.alloc_resp_port;
  job.other_port = sent.other_port;
  job.resp_host = sent.resp_host;
#if STEWARD_SLURM_FROM(23, 11)
  job.id = sent.id;
#endif
}

}  // namespace
}  // namespace steward

extern "C" {

// NOLINTBEGIN(readability-identifier-naming,modernize-avoid-c-arrays): Slurm looks these up
extern const char plugin_name[] = "Steward request capture";
extern const char plugin_type[] = "job_submit/steward_capture";
// NOLINTEND(readability-identifier-naming,modernize-avoid-c-arrays)

int init() {
  if (steward::capture_file() != nullptr) return SLURM_SUCCESS;
  slurm_error("steward: steward_capture refuses every job; write JobSubmitPlugins=steward");
  return SLURM_ERROR;
}

steward::slurm::FiniResult fini() { return steward::slurm::FiniResult(); }

int job_submit(job_desc_msg_t* job, uint32_t /*sender*/, char** /*user_message*/) {
  // scontrol needs a job to update. That job is named after the capture file, unlike any user's
  // job.
  if (job->name != nullptr && std::string_view(job->name) == steward::capture_file())
    return SLURM_SUCCESS;
  if (!steward::capture(*job) || job->het_job_offset == NO_VAL) return ESLURM_ACCESS_DENIED;
  steward::make_storable(*job);
  return SLURM_SUCCESS;
}

#if STEWARD_UPDATES_CARRY_MESSAGES
int job_modify(job_desc_msg_t* changes, void* /*record*/, uint32_t /*sender*/, char** /*message*/) {
#else
int job_modify(job_desc_msg_t* changes, void* /*record*/, uint32_t /*sender*/) {
#endif
  steward::capture(*changes);
  return ESLURM_ACCESS_DENIED;
}

}  // extern "C"
