#pragma once

#include <memory>

#include "base/duration.h"
#include "model/budget.h"

namespace steward::policy {

/// What the `budget` rule asks the controller to follow.
struct BudgetSource {
  std::string path;
  Milliseconds reserve_for;  ///< Unless a newer snapshot ends it sooner.

  /// Null if there is no such file.
  std::shared_ptr<const Budget> read() const;
};

/// What the controller has reserved for an account's new jobs.
struct Reserved {
  Money before_snapshot;  ///< The snapshot may have these jobs too, among its recent ones.
  Money since_snapshot;
};

/// What accounts have left, at the moment of one decision.
struct Funds {
  std::shared_ptr<const Budget> budget;  ///< Null if stewardd has written none.
  std::map<std::string, Reserved, std::less<>> reserved;
  uint64_t tasks_updated = 1;  ///< An update may change all waiting tasks of an array at once.

  /// Nullopt if the account has no limit.
  std::optional<Money> available_to(std::string_view account) const;
};

}  // namespace steward::policy
