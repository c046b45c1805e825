#include "server/billing/commands/common.h"

namespace steward::billing {

Table status(const Call& call) {
  const Status found = call.billing.status();
  return {.columns = {{"followed_until"},
                      number("runs"),
                      number("running"),
                      number("outbox"),
                      {"trouble"}},
          .rows = {{time_if_any(found.followed), std::to_string(found.charged_runs),
                    std::to_string(found.open_runs), std::to_string(found.outbox),
                    join(found.problems, "; ")}},
          .shows_failure = !found.problems.empty()};
}

}  // namespace steward::billing
