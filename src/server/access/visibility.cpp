#include "server/access/visibility.h"

namespace steward::server {

Visibility visibility_of(const Identity& identity, const Privacy& private_data,
                         const Revealed& revealed) {
  if (identity.rights.is_operator)
    return {.shows_monthly_costs = true,
            .shows_all_charges = true,
            .own_uid = identity.uid,
            .shows_all_rejections = true,
            .shows_node_history = true,
            .shows_queue = true,
            .shows_past_jobs = true};

  const Privacy& shown = revealed.despite_private_data;
  const Privacy hidden{private_data.jobs && !shown.jobs,
                       private_data.nodes && !shown.nodes,
                       private_data.partitions && !shown.partitions,
                       private_data.usage && !shown.usage,
                       private_data.users && !shown.users,
                       private_data.accounts && !shown.accounts};
  const bool shows_accounts = !hidden.jobs && !hidden.accounts;
  return {.hidden = hidden,
          .shows_job_totals = !hidden.jobs || revealed.job_totals,
          .shows_usage = shows_accounts && !hidden.usage,
          // Slurm has no setting for money, so it is private unless the site reveals it.
          .shows_monthly_costs = shows_accounts && revealed.cost,
          .own_uid = identity.uid,
          .coordinated = identity.rights.coordinated,
          .member_of = identity.rights.accounts,
          .shows_queue = identity.uid && !private_data.jobs,
          .shows_past_jobs = identity.uid && !private_data.jobs && !private_data.past_jobs};
}

}  // namespace steward::server
