#include "server/billing/billing.h"

#include "server/billing/budget_file.h"
#include "server/billing/ledger/ledger_files.h"
#include "slurm/api/installation.h"

namespace steward::billing {

Office::Office(std::string directory, Settings settings)
    : directory_(std::move(directory)),
      settings_(std::make_shared<Settings>(std::move(settings))) {}

std::shared_ptr<const Settings> Office::settings() const {
  const std::lock_guard lock(mutex_);
  return settings_;
}

void Office::check_successor(const Settings& next) const {
  if (next.currency != settings()->currency)
    throw Error("the ledger is kept in {}, and its currency cannot change", settings()->currency);
}

void Office::replace_settings(Settings settings) {
  const std::lock_guard lock(mutex_);
  settings_ = std::make_shared<Settings>(std::move(settings));
}

Ledger& Office::ledger() {
  const std::lock_guard lock(mutex_);
  if (!ledger_) {
    require_ledger_not_lost(directory_, shared_with_controllers(Budget::kSavedName));
    ledger_.emplace(directory_, notify::Issuer{slurm::cluster_name(), settings_->currency});
  }
  return *ledger_;
}

std::shared_ptr<const Forecaster::Forecast> Office::forecast() {
  Forecaster forecaster(directory_);
  // Without stewardd no job is held or released.
  forecaster.round(*settings(),
                   [](const QueuedJob& job, const Cluster& /*cluster*/) { return job.is_held; });
  return forecaster.latest();
}

}  // namespace steward::billing
