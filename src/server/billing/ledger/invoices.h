#pragma once

#include "server/billing/ledger/totals.h"

// The invoices of this cluster. A month is given by any of its days.
namespace steward::billing {

/// An account's grants at the end of a month.
struct Standing {
  Money left;
  Money granted;  ///< This and `expired` are sums over all time.
  Money expired;
};

struct IssuedInvoice {
  int64_t serial = 0;  ///< From 1, with no gaps. 0 for a draft.
  std::string number;
  std::string account;
  Money total;
  std::optional<Standing> closing;
  std::string html;
  std::string csv;
};

/// The first day of each month that has been invoiced.
std::set<Day> invoiced_months(Store& store);
int64_t last_invoice_serial(Store& store);
/// Takes at least one. Throws if another cluster has used one of their numbers.
void save_invoices(Store& store, Day month, std::span<const IssuedInvoice> invoices, UnixTime now,
                   const std::string& author);
/// In the order of their serials.
std::vector<IssuedInvoice> find_invoices(Store& store, Day month, int64_t after_serial,
                                         size_t limit);
struct InvoiceHeading {
  int64_t serial;
  std::string number;
  std::string account;
  Day month;
  Money total;
};
/// The newest first, until `visit` returns false.
void visit_invoices(Store& store, int64_t before_serial,
                    const std::function<bool(const InvoiceHeading&)>& visit);
/// For each paying account, that of its last invoice before the month.
std::map<std::string, Standing> standings_before(Store& store, Day month);

/// The sums of all invoices, by account and user. They lack the last two members of Totals.
GroupedTotals read_invoiced(Store& store);
void replace_invoiced(Store& store, const GroupedTotals& sums);

/// The refunds or adjustments of one day that have the same account, user and reason.
struct ManualChange {
  bool is_refund = false;
  Day day;
  std::string account;
  std::string user;
  std::string reason;
  int64_t first_job = 0;
  int64_t last_job = 0;
  Money amount;
};
std::vector<ManualChange> manual_changes(Store& store, Day month);

}  // namespace steward::billing
