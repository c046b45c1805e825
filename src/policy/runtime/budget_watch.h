#pragma once

#include "base/file.h"
#include "base/worker.h"
#include "policy/runtime/reservations.h"

namespace steward::policy {

/// Follows stewardd's snapshot in the background, and keeps the reservations against it.
class BudgetWatch {
 public:
  BudgetWatch();

  /// Nullopt while the policy has no `budget` rule.
  void follow(const std::optional<BudgetSource>& source);

  /// Hold it from funds() to reserve(), or two requests could spend the same money.
  std::mutex& turn() { return turn_; }
  /// Nullopt for a moment after the start, until the file has been looked for.
  std::optional<Funds> funds(int64_t now);
  void reserve(const std::string& account, Money amount);

 private:
  [[gnu::cold]] Milliseconds look();

  std::mutex turn_;
  std::mutex mutex_;
  std::optional<BudgetSource> source_;
  std::optional<Clock::time_point> unknown_until_;
  Reservations reservations_;
  FileStamp stamp_;
  Worker worker_;
};

}  // namespace steward::policy
