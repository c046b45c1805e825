#pragma once

#include <set>

#include "server/billing/ledger/entries.h"

// Which grant pays for which charges. Nothing here reads the ledger.
namespace steward::billing {

/// How far ahead balances are known.
inline constexpr int kDaysAhead = 366;

/// The grants of one account or user that are valid on the same days and the same clusters. A grant
/// that is renewed has a period for each renewal.
struct GrantPeriod {
  Day first;
  Day last;
  std::string cluster;
  bool is_for_each_user = false;  ///< A user's own cap replaces it, while that is valid.
  bool is_later_renewal = false;
  Money granted;
  Money charged;    ///< On the cluster for which the balance is made.
  Money elsewhere;  ///< Charged or claimed on the others.

  Money left() const { return granted - charged - elsewhere; }
  bool covers(const std::string& name) const { return cluster == name || cluster == kAllClusters; }
};

/// The periods of one account or user, in the order in which they are used: first the one that
/// expires first.
class GrantPeriods {
 public:
  GrantPeriods(std::span<const Entry> grants, std::string cluster, Day today);

  const std::vector<GrantPeriod>& all() const { return periods_; }
  bool covers_this_cluster() const;
  bool is_shared() const;
  /// Each first day of a period, and each day after a last one.
  std::set<Day> changes() const;
  /// Removes the expired periods that have no effect on any that is still valid.
  void drop_finished();

  /// The sums of the periods that are valid here on that day. Nullopt if there is none.
  std::optional<GrantPeriod> sum_on(Day day) const;

  /// Takes a cluster's charges from the periods that are valid on that day. What they cannot pay
  /// overdraws the last one, unless it is another cluster's. So add this cluster's charges last.
  void draw(Day day, const std::string& cluster, Money amount);

  /// The first day on which `daily` cannot be paid. Nullopt if that is not within kDaysAhead. A cap
  /// needs no money on days without a valid period.
  std::optional<Day> runs_out(Money daily, bool is_cap) const;

 private:
  void add(const Entry& grant, Day first, Day last);
  std::vector<size_t> valid_on(Day day, const std::string& cluster) const;

  std::string cluster_;
  Day today_;
  std::vector<GrantPeriod> periods_;
};

}  // namespace steward::billing
