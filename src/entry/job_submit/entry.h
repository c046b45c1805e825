#pragma once

#include "slurm/api/api.h"

// What both routes into slurmctld call. Nothing but a result and a message comes out of these, and
// errno is left with nothing of ours. A message is Slurm's to free; one that is there already is
// kept.
namespace steward::entry {

/// Does nothing the second time. If it fails, the controller runs on and lets only root in.
void start() noexcept;
void flush() noexcept;

int submit(job_desc_msg_t& job, uint32_t sender, char** user_message) noexcept;
int update(job_desc_msg_t& changes, void* job_record, uint32_t sender,
           char** user_message) noexcept;

}  // namespace steward::entry
