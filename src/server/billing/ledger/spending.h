#pragma once

#include <map>
#include <set>

#include "core/base/calendar.h"
#include "core/model/money.h"
#include "core/store/store.h"

namespace steward::billing {

/// What each user has been charged in each account, from some days on.
///
/// It is slow to read past days, and they seldom change. So that part is reused for as long as it
/// adds up to the ledger's totals.
class Spending {
 public:
  struct Spender {
    std::string account;
    int64_t uid;
    std::string cluster;
    auto operator<=>(const Spender&) const = default;
  };
  /// In order: a day, and the sum from that day on. Today's charges are left out.
  using Sums = std::vector<std::pair<Day, Money>>;
  struct Past;

  struct Charges {
    std::string user;
    Money ever;
    Money today;
    const Sums* other_days = nullptr;

    /// `day` is Validity::kAlways, or one of those that were given to the constructor.
    Money since(Day day) const;
  };

  /// Call this in a transaction. No day may be after `today`. `earlier` may be null.
  Spending(Store& store, const std::set<Day>& days, Day today, std::shared_ptr<const Past> earlier);

  const std::map<Spender, Charges>& all() const { return all_; }
  const std::shared_ptr<const Past>& past() const { return past_; }

 private:
  std::map<Spender, Charges> all_;
  std::shared_ptr<const Past> past_;
};

}  // namespace steward::billing
