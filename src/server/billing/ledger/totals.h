#pragma once

#include <array>

#include "core/base/text.h"
#include "server/billing/ledger/entries.h"

// The sums that the ledger keeps for each period. Their queries read no entries.
namespace steward::billing {

struct Totals {
  int64_t runs = 0;
  int64_t billing_seconds = 0;
  int64_t cpu_seconds = 0;
  int64_t gpu_seconds = 0;  ///< Too low if there are `runs_with_unknown_gpus`.
  Money charged;
  int64_t runs_without_billing = 0;
  int64_t runs_with_unknown_gpus = 0;

  Totals& operator+=(const Totals& more);
  Totals operator-() const;
  bool operator==(const Totals&) const = default;
  /// True for an account that has only had a grant.
  bool is_empty() const { return runs == 0 && charged == Money(); }
};

/// With two decimal places.
std::string hours_text(int64_t seconds);
/// Adds cells for the runs, and for the billing, CPU and GPU hours. The last is empty if unknown.
Strings with_usage(Strings cells, const Totals& totals);

/// Only for append(), in the same transaction as the entries.
void add_to_totals(Store& store, std::span<const Entry> entries);

enum class GroupBy : uint8_t { account, user, partition, qos, month, cluster };
inline constexpr std::array<std::string_view, 6> kGroupNames{"account", "user",  "partition",
                                                             "qos",     "month", "cluster"};

/// A key has one name for each GroupBy. A month is written as `2026-03`.
using GroupedTotals = std::map<Strings, Totals>;

/// Call this in a transaction.
GroupedTotals totals_by(Store& store, const std::vector<GroupBy>& groups,
                        const Selection& selection);

/// Only the days with an entry. The selection must have both of its days.
std::map<Day, Money> daily_charges(Store& store, const Selection& selection);

bool has_entries_for(Store& store, const std::string& account);
/// On this cluster.
int64_t charged_run_count(Store& store);

}  // namespace steward::billing
