#pragma once

#include "core/base/log.h"
#include "core/os/file.h"
#include "core/os/worker.h"
#include "policy/runtime/reservations.h"

namespace steward::policy {

/// Follows stewardd's snapshot in the background, and keeps the reservations against it.
///
/// Both are saved under StateSaveLocation, so that they outlast a restart and reach a backup
/// controller. Each controller process writes its reservations to a file of its own and reads those
/// of the others, so none can overwrite another's while control passes between them.
class BudgetWatch {
 public:
  /// `state_directory` is Steward's part of StateSaveLocation.
  BudgetWatch(const std::string& state_directory, std::function<bool()> is_in_charge);

  /// Nullopt while the policy has no `budget` rule. The first call waits for the saved balances.
  void follow(const std::optional<BudgetSource>& source);

  /// Hold this from funds() to reserve(), or two requests could spend the same money.
  std::mutex& spending_mutex() { return spending_mutex_; }
  Funds funds();
  void reserve(Strings lineage, uint32_t uid, Money amount);

  /// See Budget::has_dates.
  bool has_dates();

  /// For when the controller exits.
  void flush();

 private:
  Milliseconds poll();
  void read_snapshot(const std::string& path);
  void read_reservations();
  void report_age(const BudgetSource& source);
  void save_reservations();
  void save_snapshot();
  void remove_unused_files();
  bool has_changed(const std::string& path);
  std::string shared_path(std::string_view name) const;
  void write_shared(std::string_view name, std::string_view text) const;

  const std::string directory_;
  const std::string own_file_;
  const std::function<bool()> is_in_charge_;

  std::mutex spending_mutex_;
  std::mutex mutex_;
  std::optional<BudgetSource> source_;
  Reservations reservations_;
  uint64_t reservations_made_ = 0;
  Clock::time_point last_woken_;

  // Only for the worker's thread.
  std::map<std::string, FileStamp> stamps_;
  Strings reservation_files_;
  std::shared_ptr<const Budget> budget_;
  std::shared_ptr<const Budget> saved_budget_;
  uint64_t reservations_saved_ = 0;
  log::RepeatedError age_error_;
  log::RepeatedError read_error_;
  Worker worker_;
};

}  // namespace steward::policy
