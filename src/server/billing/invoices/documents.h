#pragma once

#include "server/billing/invoices/invoice.h"
#include "server/billing/settings.h"

// An invoice for people, and for a spreadsheet.
namespace steward::billing {

/// What the invoices of one month have in common.
struct Letterhead {
  const InvoiceSettings& settings;
  std::string cluster;
  std::string currency;
  Day month;
  Day issued;
};

/// `2027-03`.
inline std::string month_text(Day month) { return month.text().substr(0, 7); }

/// `number` is empty for a draft. The page needs no other file.
std::string invoice_html(const Invoice& invoice, const std::string& number, const Letterhead& head);
std::string invoice_csv(const Invoice& invoice, const std::string& number, const Letterhead& head);

}  // namespace steward::billing
