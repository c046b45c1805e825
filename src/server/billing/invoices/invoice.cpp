#include "server/billing/invoices/invoice.h"

namespace steward::billing {

void Invoice::round_to_cents() {
  const auto remainder = [](const Line* line) {
    return (line->exact.charged.units % kCent.units + kCent.units) % kCent.units;
  };
  Money exact;
  Money rounded_down;
  std::multimap<int64_t, Line*, std::greater<>> by_remainder;
  for (Line& line : lines) {
    line.amount = line.exact.charged - Money{remainder(&line)};
    exact += line.exact.charged;
    rounded_down += line.amount;
    by_remainder.emplace(remainder(&line), &line);
  }
  total = in_cents(exact);
  for (const auto& [rest, line] : by_remainder) {
    if (rounded_down >= total) break;
    line->amount += kCent;
    rounded_down += kCent;
  }
}

}  // namespace steward::billing
