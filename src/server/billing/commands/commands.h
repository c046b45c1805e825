#pragma once

#include "core/cli/table.h"
#include "server/billing/billing.h"
#include "server/client/bill_request.h"

// The commands of `steward bill`. Each turns typed queries of the ledger into a table, a page at a
// time, and runs in the same way in stewardd and in `steward`. A refusal is thrown as an Error.
namespace steward::billing {

using cli::Table;

/// Runs the request's "command", if the caller has the right to.
Table answer(Billing& billing, const server::Identity& caller, const Request& request);

struct Call {
  Billing& billing;
  const server::Identity& caller;
  const Request& request;
};

// In statement.cpp.
Table statement(const Call& call);
// In listings.cpp.
Table list_jobs(const Call& call);
Table list_entries(const Call& call);
// In balance.cpp.
Table list_balances(const Call& call);
// In invoice.cpp.
Table invoice(const Call& call);
// In status.cpp.
Table status(const Call& call);
// In grants.cpp.
Table grant(const Call& call);
// In adjustments.cpp.
Table adjust(const Call& call);
Table refund(const Call& call);
// In import_and_reconcile.cpp.
Table import_history(const Call& call);
Table reconcile(const Call& call);
// In settle.cpp.
Table settle(const Call& call);

}  // namespace steward::billing
