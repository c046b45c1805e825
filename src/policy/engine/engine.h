#pragma once

#include "policy/engine/policy.h"
#include "slurm/lua/job_desc.h"

namespace steward::policy {

/// False if decide() would accept the request unseen, so that its context need not be gathered:
/// there are no rules, or it is an operator's update and no script wants to see it.
bool is_judged(const Policy& policy, const Request& request, const Context& context);

/// Fills in the defaults and memberships of a context that has its cluster and user.
void ask_accounting(const Policy& policy, const Request& request,
                    const slurm::Controller& controller, Context& context);

/// Gives a job the default account and QOS of this context, where it names none.
void fill_in_defaults(const Context& context, JobSpec& job);

/// Whether a step that is skipped says why, which the controller has no time for.
enum class Detail : uint8_t { brief, full };

/// Judges a request. But for what a site's script does, it reads nothing but its arguments and
/// changes nothing: the caller applies the decision, prints it or stores it.
Decision decide(const Policy& policy, const Request& request, const Context& context,
                slurm::LiveRequest live = {}, Detail detail = Detail::brief);

}  // namespace steward::policy
