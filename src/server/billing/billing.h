#pragma once

#include "server/billing/forecaster.h"
#include "server/billing/ledger/ledger.h"

namespace steward::billing {

/// What answers to `steward bill` draw on. This one works on the files alone, for when stewardd is
/// not running; it becomes the ledger's writer only once it has something to write.
class Office {
 public:
  Office(std::string directory, Settings settings);
  virtual ~Office() = default;

  const std::string& directory() const { return directory_; }
  std::shared_ptr<const Settings> settings() const;
  Ledger& ledger();

  virtual std::shared_ptr<const Forecaster::Forecast> forecast();
  /// Returns the time up to which the ledger should have every run.
  virtual UnixTime catch_up() { return unix_time(); }
  /// After a grant or the like.
  virtual void tell_controller() {}
  /// What is going wrong in the background.
  virtual Strings troubles() const { return {"stewardd is not running"}; }
  /// False while the last question to slurmctld has failed.
  virtual bool does_controller_answer() const { return true; }

 protected:
  /// Throws if the ledger cannot be kept under them.
  void check_successor(const Settings& next) const;
  void replace_settings(Settings settings);

 private:
  std::string directory_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Settings> settings_;
  std::optional<Ledger> ledger_;
};

}  // namespace steward::billing
