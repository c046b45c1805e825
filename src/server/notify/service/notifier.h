#pragma once

#include "server/feed/feed.h"
#include "server/notify/alerts/account_warnings.h"
#include "server/notify/alerts/alert.h"
#include "server/notify/delivery.h"
#include "server/notify/job_mail/job_mailer.h"

namespace steward::notify {

/// Notifications inside stewardd. Whatever may wait for a server has its own thread: the poll of
/// the controller, job mail, and each destination. So the alerts about them still go out.
class Notifier final : private feed::PollConsumer {
 public:
  struct Sources {
    std::function<std::unique_ptr<Store>()> open_outbox;
    /// The error of each of stewardd's tasks that fails.
    std::function<std::map<std::string, std::string>()> problems;
    /// Nullopt while they are not known.
    std::function<std::optional<AccountWarnings>()> warnings;
    std::function<std::string()> policy_statistics_path;
    JobMailer::Sources job_mail;
  };

  Notifier(Settings settings, Sources sources, StoreWriter& writer, feed::Problems& problems,
           feed::Feed& feed, slurm::Client& slurm, const TimeSource& time);

  /// Call this from the thread that made the Notifier.
  void reconfigure(Settings settings);

 private:
  std::shared_ptr<const Settings> settings() const;
  void start_deliveries(const Settings& settings);
  Milliseconds on_poll(feed::Poll& poll) override;
  Milliseconds check_own_problems();
  Conditions read_policy_state() const;

  const Sources sources_;
  StoreWriter& writer_;
  feed::Problems& problems_;
  feed::Feed& feed_;
  slurm::Client& slurm_;
  const TimeSource& time_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Settings> settings_;

  Alert own_alert_{Topic::stewardd, writer_, time_};
  Alert policy_alert_{Topic::policy, writer_, time_};
  Alert health_alert_{Topic::health, writer_, time_};
  Alert drain_alert_{Topic::drain, writer_, time_};
  OutageAlert outage_alert_{slurm_.settings().cluster, time_};
  JobMailer job_mailer_{sources_.job_mail, writer_, slurm_, time_};

  std::map<std::string, Delivery> deliveries_;  ///< By the destination's key.
  std::optional<Worker> checking_;
  std::optional<Worker> mailing_;
};

}  // namespace steward::notify
