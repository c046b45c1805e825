#pragma once

#include <functional>
#include <memory>

#include "core/base/duration.h"
#include "core/model/budget.h"

namespace steward::policy {

/// The snapshot that the controller must watch for the `budget` rule.
struct BudgetSource {
  std::string path;
  Milliseconds stale_after;  ///< A snapshot that is older than this is logged.

  /// Null if there is no such file.
  std::shared_ptr<const Budget> read() const;
};

/// What the controller has reserved for the new jobs of an account and of those below it.
struct Reserved {
  Money before_snapshot;  ///< The snapshot may have these jobs too, among its recent ones.
  Money since_snapshot;
};

/// What accounts have left, at the moment of one decision.
struct Funds {
  std::shared_ptr<const Budget> budget;  ///< Null if stewardd has written none.
  /// By account, and for a cap also by uid.
  std::map<std::pair<std::string, std::optional<uint32_t>>, Reserved> reserved;
  /// The update releases a job that stewardd may have to judge again, or moves its start. So the
  /// job could run before stewardd's next poll.
  bool starts_rerun = false;

  /// Only in a record of an earlier release, which kept Slurm's allocation settings with the
  /// prices. These partitions have those settings, and the `budget` rule uses them in place of the
  /// context's.
  Cluster priced_partitions;

  /// Set in a controller, during a decision. It gives an account's lineage as Slurm has it now, or
  /// nothing if the job's owner may not use the account.
  std::function<Strings(std::string_view account)> ask_controller;
  /// The answers of `ask_controller`, which the decision log needs later.
  mutable std::map<std::string, Strings, std::less<>> lineages;

  /// The accounts whose grants limit a job in this account, if they have any.
  const Strings& lineage_of(std::string_view account) const;
  /// The smallest balance of those accounts at each time from `first` to `last`, less all
  /// reservations. With a `uid`, the same for that user's caps in them.
  Budget::Funds available_to(std::string_view account, std::optional<uint32_t> uid, UnixTime first,
                             UnixTime last) const;
};

}  // namespace steward::policy
