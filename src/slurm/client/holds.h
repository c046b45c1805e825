#pragma once

#include <cstdint>
#include <string>

// What stewardd does to a job, such as one whose account cannot pay for its next run. The caller
// must be an administrator of Slurm. Each returns false if the job has ended or is changing state,
// and throws other errors.
namespace steward::slurm {

enum class HoldChange : uint8_t { hold, release, none };

/// One request changes the hold and the AdminComment, so the two cannot disagree. A user cannot
/// release such a hold. On a running job it takes effect at the next requeue.
bool change_hold(std::string job, HoldChange change, std::string admin_comment);

/// Slurm allows no update of a scrontab job, not even a hold. Cancelling the job disables its lines
/// in the user's table.
bool cancel_cron_job(const std::string& job);

}  // namespace steward::slurm
