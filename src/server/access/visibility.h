#pragma once

#include "server/access/identity.h"

namespace steward::server {

/// What the site shows to everyone, from `metrics.reveal`.
struct Revealed {
  Privacy despite_private_data;
  bool job_totals = false;
  bool cost = false;
};

/// What one identity may see. A default Visibility shows no charge.
struct Visibility {
  // The state of the cluster.
  Privacy hidden;
  bool shows_job_totals = true;
  bool shows_usage = true;           ///< The hours, efficiency and fair share of every account.
  bool shows_monthly_costs = false;  ///< The total of every account.

  // The ledger.
  bool shows_all_charges = false;
  std::optional<uint32_t> own_uid;  ///< The charges of this user.
  Strings coordinated;              ///< Everything about these accounts, and those below them.
  Strings member_of;                ///< What these accounts, and those above them, have left.

  bool shows_all_rejections = false;  ///< Otherwise only those of `own_uid`.
  bool shows_node_history = false;

  // Single jobs. Otherwise only those of `own_uid` and of the `coordinated` accounts.
  bool shows_queue = false;
  bool shows_past_jobs = false;

  bool is_owner_or_coordinator(uint32_t uid, const std::string& account) const {
    return uid == own_uid || contains(coordinated, account);
  }
  bool shows(const JobRecord& job) const {
    return (job.is_in_controller ? shows_queue : shows_past_jobs) ||
           is_owner_or_coordinator(job.uid, job.account);
  }
  bool shows_charges_of(const JobRecord& job) const {
    return shows_all_charges || is_owner_or_coordinator(job.uid, job.account);
  }
};

/// The one place that decides who sees what. The default for `private_data` hides everything, and
/// is for callers that read only the ledger, which PrivateData does not affect.
Visibility visibility_of(const Identity& identity,
                         const Privacy& private_data = {true, true, true, true, true, true, true},
                         const Revealed& revealed = {});

}  // namespace steward::server
