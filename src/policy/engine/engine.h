#pragma once

#include "policy/engine/policy.h"
#include "slurm/lua/job_desc.h"

namespace steward::policy {

/// False if decide() would accept the request without running a rule, so that no context is needed.
/// That is so if there are no rules, or for an operator's update if there is no script.
bool is_judged(const Policy& policy, const Request& request, const Context& context);

/// Fills in the defaults and memberships of a context that has its cluster and user.
void ask_accounting(const Policy& policy, const Request& request,
                    const slurm::Controller& controller, Context& context);

/// Gives a job the default account and QOS of this context, where it names none.
void fill_in_defaults(const Context& context, JobSpec& job);

/// Whether a skipped step says why it was skipped. The controller omits that to save time.
enum class Detail : uint8_t { brief, full };

/// Judges a request. Apart from a site's scripts, this reads only its arguments and changes
/// nothing. The caller applies, prints or stores the decision.
Decision decide(const Policy& policy, const Request& request, const Context& context,
                slurm::LiveRequest live = {}, Detail detail = Detail::brief);

}  // namespace steward::policy
