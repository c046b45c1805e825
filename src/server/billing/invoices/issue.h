#pragma once

#include "server/billing/billing.h"
#include "server/billing/ledger/invoices.h"

namespace steward::billing {

/// What issue_invoices() would issue now, without the numbers.
std::vector<IssuedInvoice> preview_invoices(Billing& billing, Day month);

/// Numbers and stores the month's invoices, and posts their notices, in one transaction. Does
/// nothing if the month has been invoiced, or has nothing to invoice.
void issue_invoices(Billing& billing, Day month, const std::string& author);

/// Without `.html` or `.csv`. It has only letters, digits, `-`, `_` and `.`.
std::string file_name_of(const IssuedInvoice& invoice, Day month);

}  // namespace steward::billing
