#pragma once

#include "core/config/config_files.h"
#include "core/store/store.h"
#include "server/feed/run_consumer.h"

namespace steward::feed {

/// Handles runs that have ended. Whatever it writes to the store, an outbox message included, is
/// committed together with the record that these runs were handled. If it throws, nothing is
/// committed, and it gets the runs again in the next round.
using FinishedJobHandler =
    std::function<void(const std::vector<JobRun>& runs, Store& store, slurm::Database& database)>;

/// Gives each finished run to a handler exactly once, also across restarts and outages.
class FinishedJobs final : public RunConsumer {
 public:
  /// The tables that the store needs. They are part of the ledger's version 4, so do not edit them.
  static const std::string_view kTables;

  struct Options {
    std::string name;  ///< It is stored. Under a new name, a consumer starts again.
    /// A new consumer also gets the runs that ended this many seconds before it started.
    int64_t history_seconds = 0;
    /// A run is delivered this long after its end, for a handler that needs its last steps.
    int64_t delay_seconds = 0;
    FinishedJobHandler handle;
    /// Called after each round, with the error if it failed.
    std::function<void(const std::string& error)> on_round;
    std::function<Milliseconds()> interval;
  };

  FinishedJobs(StoreWriter& writer, Options options)
      : writer_(writer), options_(std::move(options)) {}

  /// Gives a new consumer its position now. Otherwise the first round that reaches slurmdbd does
  /// so.
  void start(UnixTime now);

  Milliseconds interval() const override { return options_.interval(); }
  Position begin_round(slurm::Database& database, UnixTime now) override;
  void on_runs(slurm::Database& database, const std::vector<JobRun>& runs) override;
  std::set<RunKey> open_runs() override;
  void on_missing(const std::set<RunKey>& runs) override;
  void end_round(std::optional<UnixTime> followed) override;
  void on_error(const std::string& error) override { options_.on_round(error); }

 private:
  void start(Store& store, UnixTime now) const;
  Store::Values key_of(const RunKey& run) const;
  std::map<RunKey, UnixTime> ends_known(Store& store, const std::vector<JobRun>& runs) const;

  StoreWriter& writer_;
  Options options_;
  UnixTime now_ = 0;
  UnixTime last_cleanup_ = 0;
};

/// Adds a consumer of finished jobs to stewardd. Define one as a constant in any file under
/// src/server; examples/consumer/long_jobs.cpp is a whole consumer. It runs while billing is on,
/// because its position is kept in the ledger.
struct Registration {
  /// Called when stewardd starts or reloads. It returns an empty handler if the consumer is off.
  using Factory = FinishedJobHandler (*)(ConfigFiles& files);

  Registration(const std::string& name, Factory factory);
  static std::map<std::string, Factory>& all();
};

}  // namespace steward::feed
