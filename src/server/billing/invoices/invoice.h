#pragma once

#include "server/billing/ledger/invoices.h"

namespace steward::billing {

/// What one account pays for one month. It has no number until it is issued.
struct Invoice {
  struct Line {
    enum class Kind : uint8_t { usage, correction, refund, adjustment };

    Kind kind = Kind::usage;
    std::string account;
    std::string user;
    std::string description;
    Totals exact;
    Money amount;  ///< Rounded to cents.
  };

  /// Rounded to cents.
  struct BalanceSheet {
    Standing opening;
    Standing closing;
  };

  std::string account;
  std::vector<Line> lines;  ///< Those for usage come first, by account and user.
  Money total;              ///< Rounded to cents.
  std::optional<BalanceSheet> balance;

  /// Rounds the total, and then each line up or down so that the lines add up to it. Those with the
  /// largest remainders are rounded up.
  void round_to_cents();
};

}  // namespace steward::billing
