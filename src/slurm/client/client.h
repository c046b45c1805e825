#pragma once

#include "core/model/node_record.h"
#include "core/model/tariff.h"
#include "slurm/client/database.h"
#include "slurm/client/holds.h"
#include "slurm/client/records.h"

namespace steward::slurm {

/// What stewardd needs from this host's slurm.conf.
struct LocalSettings {
  std::string cluster;
  std::string state_directory;
  uint32_t slurm_user = 0;
  bool has_accounting = false;
  bool measures_usage = false;
  bool memory_includes_cache = false;
  Privacy privacy;
  uint32_t slurmd_user = 0;
};

/// All that stewardd asks of Slurm, so that tests can replace Slurm with a fake. Any thread may
/// call it. Each call but settings() is a request to a daemon, and throws if that fails.
class Client {
 public:
  virtual ~Client() = default;

  virtual LocalSettings settings() = 0;
  virtual std::unique_ptr<Database> connect() = 0;

  virtual Queue queue() = 0;
  virtual Inventory inventory() = 0;
  /// The partitions, with the shapes of their nodes.
  virtual Cluster cluster() = 0;
  /// Without the prices, the currency and the usage factors.
  virtual Tariff tariff() = 0;
  virtual SchedulerStatistics statistics() = 0;
  virtual Associations associations() = 0;
  /// The controller's PrivateData.
  virtual Privacy privacy() = 0;
  virtual bool has_backup_controller() = 0;
  virtual UserRights rights_of(uint32_t uid, bool with_accounts) = 0;
  virtual RightsByUid special_rights() = 0;
  virtual Coordinators coordinators() = 0;

  // See holds.h.
  virtual bool change_hold(const std::string& job, HoldChange change,
                           const std::string& admin_comment) = 0;
  virtual bool cancel_cron_job(const std::string& job) = 0;
  /// See node_jobs.h.
  virtual void cancel_job(const JobRecord& job, const std::string& message) = 0;
};

/// The real Slurm. This calls start_client().
Client& live_client();

}  // namespace steward::slurm
