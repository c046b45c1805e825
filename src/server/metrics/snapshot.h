#pragma once

#include "core/model/money.h"
#include "server/metrics/efficiency.h"
#include "server/metrics/node_summary.h"
#include "server/metrics/policy_counts.h"
#include "server/metrics/queue_summary.h"
#include "server/metrics/settings.h"

namespace steward::metrics {

/// What the ledger has for this calendar month, and the balances.
struct BillingSummary {
  /// Each is nullopt if it is hidden or unknown.
  struct Account {
    std::optional<Money> cost;
    std::optional<int64_t> cpu_seconds;
    std::optional<int64_t> gpu_seconds;
    std::optional<Money> granted;
    std::optional<Money> available;
  };

  std::string currency;
  std::map<std::string, Account> by_account;
  uint64_t outbox = 0;
  bool has_problem = false;
};

struct SourceState {
  bool is_in_use = false;  ///< False if the site does not have this source.
  bool is_up = false;      ///< The last reading worked.
  bool is_hidden = false;
  UnixTime time = 0;  ///< The time of the last reading that worked.
};

/// After a failure a source keeps its last value, for outputs that can show its age.
template <class Value>
struct Source : SourceState {
  std::optional<Value> value;

  const Value* fresh() const { return is_up && value ? &*value : nullptr; }
};

/// All that any output shows.
struct Snapshot {
  std::string cluster;
  Milliseconds interval{};
  Source<QueueSummary> jobs;
  Source<NodeSummary> nodes;
  Source<SchedulerStatistics> scheduler;
  Source<Associations> associations;
  Source<EfficiencyByAccount> efficiency;
  Source<BillingSummary> billing;
  Source<PolicyCounts> policy;
  /// What has been removed. With `jobs`, the totals may still be there.
  Privacy hidden;
  bool memory_includes_cache = false;

  std::vector<std::pair<std::string_view, SourceState>> sources() const;
  /// Removes what a viewer may not see. The outputs make no check of their own.
  void hide(const server::Visibility& visibility);
  /// Empty if the controller's figures are recent.
  std::string problem(UnixTime now) const;
  /// A source that has not been read for this long counts as failing.
  int64_t seconds_until_stale() const { return 3 * interval.count() / 1000 + 30; }
};

/// The result of one round.
struct Publication {
  Snapshot whole;
  Privacy privacy;  ///< That of the controller and of slurmdbd.
  Settings settings;

  /// What Prometheus and Ganglia get.
  Snapshot for_monitoring() const;
  /// `reveal` applies only if the figures are public, because it is meant for whoever gets them.
  server::Visibility visibility_of(const server::Identity& viewer) const;
  Snapshot for_viewer(const server::Identity& viewer) const;
};

}  // namespace steward::metrics
