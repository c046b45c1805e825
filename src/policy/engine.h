#pragma once

#include "policy/policy.h"

namespace steward::policy {

/// False if decide() would accept the request unseen, so that its context need not be gathered:
/// there are no rules, or it is an operator's update.
bool is_judged(const Policy& policy, const Request& request, const Context& context);

/// Judges a request. It reads nothing but its arguments and changes nothing: the caller applies the
/// decision, prints it or stores it.
Decision decide(const Policy& policy, const Request& request, const Context& context);

}  // namespace steward::policy
