#pragma once

#include "core/cli/table.h"
#include "server/billing/billing.h"
#include "server/client/bill_request.h"

// What `steward bill` can ask, whether through stewardd or of the files. Each throws its refusal.
namespace steward::billing {

using cli::Table;

/// Goes by the request's "command", and checks that the caller may give it.
Table answer(Office& office, const Caller& caller, const Request& request);

/// Asks Slurm for the user's rights. If that fails, the user is still shown their own charges, with
/// a note.
Table answer_user(Office& office, uint32_t uid, const Request& request);

struct Asked {
  Office& office;
  const Caller& caller;
  const Request& request;
};

// In statements.cpp.
Table statement(const Asked& asked);

// In listings.cpp.
Table list_jobs(const Asked& asked);
/// For jobinfo: what each run has cost, all told, of one user's jobs in a range of ids.
Table list_costs(const Asked& asked);
Table list_entries(const Asked& asked);

// In standing.cpp.
Table list_balances(const Asked& asked);
Table status(const Asked& asked);

// In adjustments.cpp.
/// The request's --reason. Throws if it has none.
std::string reason_of(const Request& request);
Table grant(const Asked& asked);
Table adjust(const Asked& asked);
Table refund(const Asked& asked);

// In history.cpp.
Table import_history(const Asked& asked);
Table reconcile(const Asked& asked);

// In settlements.cpp.
Table settle(const Asked& asked);

}  // namespace steward::billing
