#pragma once

#include "slurm/api/api.h"

// The functions that both job_submit_steward.so and the Lua module call. They throw nothing and
// never leave an errno of ours. Slurm frees the message. An existing message is kept.
namespace steward::entry {

/// Does nothing the second time. If it fails, the controller keeps running and accepts only root's
/// jobs.
void start() noexcept;
void flush() noexcept;

int submit(job_desc_msg_t& job, uint32_t sender, char** user_message) noexcept;
int update(job_desc_msg_t& changes, void* job_record, uint32_t sender,
           char** user_message) noexcept;

}  // namespace steward::entry
