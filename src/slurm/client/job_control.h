#pragma once

#include "core/model/job_id.h"
#include "core/model/job_spec.h"

// Changes that users make to their jobs. Call start_client() first. Each function throws if the
// controller refuses.
namespace steward::slurm {

enum class Hold : uint8_t { none, user, administrator };

struct JobChange {
  std::optional<Hold> hold;
  Text name;
  Text output_path;
  std::optional<bool> may_requeue;
  /// Slurm and the submit policy then treat it as this user's request. Only for administrators.
  std::optional<uint32_t> as_uid;
};

void change_job(const JobId& id, const JobChange& change);
void kill_job(const JobId& id);
void rerun_job(const JobId& id);

}  // namespace steward::slurm
