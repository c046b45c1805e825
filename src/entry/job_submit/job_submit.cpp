// The entry points of job_submit_steward.so.
#include "entry/job_submit/entry.h"

extern "C" {

// NOLINTBEGIN(readability-identifier-naming,modernize-avoid-c-arrays): Slurm looks these up
extern const char plugin_name[] = "Steward submit policy";
extern const char plugin_type[] = "job_submit/steward";
// NOLINTEND(readability-identifier-naming,modernize-avoid-c-arrays)

int init() {
  steward::entry::start();
  return SLURM_SUCCESS;  // Anything else would stop slurmctld.
}

steward::slurm::FiniResult fini() {
  steward::entry::flush();
  return steward::slurm::FiniResult();
}

int job_submit(job_desc_msg_t* job, uint32_t sender, char** user_message) {
  return steward::entry::submit(*job, sender, user_message);
}

#if STEWARD_UPDATES_CARRY_MESSAGES
int job_modify(job_desc_msg_t* changes, void* job_record, uint32_t sender, char** user_message) {
  return steward::entry::update(*changes, job_record, sender, user_message);
}
#else
int job_modify(job_desc_msg_t* changes, void* job_record, uint32_t sender) {
  return steward::entry::update(*changes, job_record, sender, nullptr);
}
#endif

}  // extern "C"
