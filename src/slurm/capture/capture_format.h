#pragma once

#include "slurm/api/api.h"

// How the capture plugin hands a descriptor to the program that was built with it: all that rules
// and scripts can read, as items that each end in a null byte.
namespace steward::slurm {

void pack(const job_desc_msg_t& job, std::string& out);

/// Takes one descriptor off the front of `packed`. Throws if it is not one from this build.
void unpack(std::string_view& packed, job_desc_msg_t& job);

/// Frees what unpack, and any edits since, have allocated.
void release_unpacked(job_desc_msg_t& job);

/// Sets in `job` each member that `changes` has set.
void overlay(job_desc_msg_t& job, const job_desc_msg_t& changes);

}  // namespace steward::slurm
