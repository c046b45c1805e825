#pragma once

#include "core/os/latest.h"
#include "server/billing/forecaster.h"
#include "server/billing/ledger/ledger.h"
#include "server/billing/ledger/totals.h"
#include "server/client/upload.h"

namespace steward::billing {

struct Status {
  UnixTime followed = 0;  ///< The ledger has every run that ended by this time.
  int64_t charged_runs = 0;
  int64_t open_runs = 0;
  int64_t outbox = 0;
  Strings problems;
};

/// The ledger with its settings, as the commands of `steward bill` use it. This class works
/// directly on the storage, while stewardd is not running, and takes the writer's lock only when it
/// must write. BillingService is the same inside stewardd. Any thread may call it.
class Billing {
 public:
  Billing(Storage& storage, Settings settings, slurm::Client& slurm,
          const TimeSource& time = system_time());
  virtual ~Billing() = default;

  std::shared_ptr<const Settings> settings() const { return settings_.get(); }
  slurm::Client& slurm() const { return slurm_; }
  const TimeSource& time() const { return time_; }
  const Storage& storage() const { return storage_; }

  Ledger& ledger();
  std::unique_ptr<Store> reader() const { return Ledger::open_for_reading(storage_); }

  Uploads& uploads() { return uploads_; }

  Status status() const;
  /// Empty if no run waits to be settled.
  std::string dispute_problem() const;
  /// Each account's own totals on this cluster for this calendar month.
  std::map<std::string, Totals> this_month() const;

  virtual std::shared_ptr<const Forecaster::Forecast> forecast();
  /// Reads Slurm's accounting now. Returns the time up to which the ledger should have every run.
  virtual UnixTime catch_up() { return time_.now(); }
  /// Gives the controller new balances, after a grant or another change to the ledger.
  virtual void publish_balances() {}

 protected:
  /// The errors of the background tasks.
  virtual Strings task_problems() const { return {"stewardd is not running"}; }
  void replace_settings(Settings settings) { settings_.set(std::move(settings)); }

 private:
  Storage& storage_;
  slurm::Client& slurm_;
  const TimeSource& time_;
  Latest<Settings> settings_;
  std::mutex mutex_;  ///< For the next one.
  std::optional<Ledger> ledger_;
  Uploads uploads_;
};

}  // namespace steward::billing
