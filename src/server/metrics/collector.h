#pragma once

#include "core/store/sqlite.h"
#include "server/feed/feed.h"
#include "server/feed/finished_jobs.h"
#include "server/feed/problems.h"
#include "server/metrics/snapshot.h"

namespace steward::metrics {

/// Builds the snapshot from what the feed reads. A source that fails does not affect the others.
class Collector final : public feed::PollConsumer, private feed::RunConsumer, private StoreWriter {
 public:
  struct Hooks {
    /// Empty if the site has no billing.
    std::function<BillingSummary()> read_billing;
    /// Called after each poll, from one thread.
    std::function<void(Publication, feed::Poll&)> publish;
    /// While the metrics are off, Slurm is read only if this returns true.
    std::function<bool()> is_needed = [] { return false; };
  };

  Collector(Settings settings, Hooks hooks, feed::Feed& feed, slurm::LocalSettings slurm,
            const TimeSource& time);

  void reconfigure(Settings settings);
  const feed::Problems& problems() const { return problems_; }
  /// Any thread may call this.
  std::string policy_statistics_path() const;
  Milliseconds on_poll(feed::Poll& poll) override;

 private:
  // The collector itself wants no runs from slurmdbd, only its PrivateData.
  Milliseconds interval() const override {
    return is_idle() ? Worker::kUntilWoken : settings().interval;
  }
  bool wants_runs() const override { return false; }
  Position begin_round(slurm::Database& database, UnixTime now) override;
  void on_error(const std::string& error) override {
    if (!is_idle()) problems_.set("metrics: slurmdbd", error);
  }

  void write(const std::function<void(Store&)>& work) override;
  feed::FinishedJobs::Options efficiency_options();

  void read_controller(feed::Poll& poll, const Settings& settings);
  void read_own_files();
  Publication publication(const Settings& settings) const;
  bool is_idle() const { return !settings().is_on && !hooks_.is_needed(); }
  template <class Value, class Read>
  void renew(std::string_view name, Source<Value>& source, const Read& read);
  Settings settings() const;

  const Hooks hooks_;
  feed::Feed& feed_;
  const slurm::LocalSettings slurm_;
  const TimeSource& time_;
  feed::Problems problems_;

  mutable std::mutex mutex_;
  Settings settings_;
  Snapshot unfiltered_;
  Privacy controller_privacy_;
  std::optional<Privacy> accounting_privacy_;
  Clock::time_point associations_due_;

  EfficiencyWindow efficiency_;
  /// The efficiency is not stored, so neither is the list of the runs that it has counted.
  Sqlite counted_runs_{":memory:", Sqlite::Access::write, slurm_.cluster};
  feed::FinishedJobs finished_jobs_;
};

}  // namespace steward::metrics
