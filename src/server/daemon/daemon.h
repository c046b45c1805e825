#pragma once

#include "server/daemon/service.h"
#include "server/daemon/standby.h"

namespace steward::server {

/// All of stewardd. With SQLite it always leads. With PostgreSQL it stands by until it has the
/// lease, and again whenever it loses the lease. Call it from one thread.
class Daemon {
 public:
  /// The caller supplies what needs the policy or jobinfo. Throws if the configuration
  /// is wrong, or the ledger or the port is in use.
  Daemon(std::string config_path, billing::BudgetScope (*budget_scope_in)(const std::string& path),
         notify::JobReporter job_reporter, portal::JobWriter job_writer,
         usage::ScopeReader read_scope);

  /// Call this several times a second. Throws if this stewardd should lead and cannot.
  void update_role();
  /// Reads steward.yaml and the certificate again. A mistake is logged, and changes nothing.
  void reload();

 private:
  http::Server::Options http_options() const;
  void lead();
  void stand_by();

  const std::string config_path_;
  const usage::ScopeReader read_scope_;
  /// The last good one, so that a mistake in the file cannot prevent a takeover.
  Configuration configuration_;
  Helpers helpers_;
  /// A standby reads its host's decision log too, because that host's controller may be in charge.
  Storage storage_for_rejections_;
  decisions::RejectionIndex rejections_{storage_for_rejections_, system_time()};
  std::optional<Worker> log_reader_;
  std::shared_ptr<Lease> lease_;
  std::optional<Standby> standby_;
  std::optional<Service> service_;
};

}  // namespace steward::server
