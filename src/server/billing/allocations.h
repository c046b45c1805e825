#pragma once

#include "core/model/budget.h"
#include "server/billing/grant_periods.h"

namespace steward::billing {

/// Who has a balance: an account with all below it, or one user within those.
struct Payer {
  static constexpr int64_t kWholeAccount = -2;
  static constexpr int64_t kEachUser =
      Budget::kEachUser;  ///< Stands for the users who have spent nothing.

  std::string account;
  int64_t uid = kWholeAccount;

  static Payer of(const Entry& grant);
  bool is_cap() const { return uid != kWholeAccount; }
  auto operator<=>(const Payer&) const = default;
};

/// The grants that cover this cluster, before any charge.
struct Allocations {
  Day today;
  AccountTree tree;
  /// A user with a cap also has the periods of the account's cap for each user.
  std::map<Payer, GrantPeriods> periods;
  std::map<int64_t, std::string> user_names;
  /// For each account, the days on which one of its grants or caps begins or ends.
  std::map<std::string, std::set<Day>> changes;

  /// Without `keeps_finished`, it has only the periods that affect today's balances.
  static Allocations read(Store& store, Day today, bool keeps_finished = false);
  /// With a past day as `today`. A grant without dates counts from the day on which it was entered.
  static Allocations read_as_of(Store& store, Day day);

  /// Whether the grants over an account are not the same on these two days.
  bool differ_between(std::string_view account, Day first, Day last) const;
};

}  // namespace steward::billing
