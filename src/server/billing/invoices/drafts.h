#pragma once

#include "server/billing/invoices/invoice.h"
#include "server/billing/settings.h"

namespace steward::billing {

struct Drafts {
  std::vector<Invoice> invoices;  ///< By account.
  GroupedTotals invoiced;         ///< For replace_invoiced(), if they are issued.
};

/// The invoices for a month that is over and has none yet. Every entry of that month is on exactly
/// one of them, and so is every change to the invoiced months. Call this in a transaction.
Drafts draft_invoices(Store& store, const InvoiceSettings& settings, Day month, Day today);

}  // namespace steward::billing
