#pragma once

#include "core/model/money.h"
#include "server/metrics/efficiency.h"
#include "server/metrics/node_summary.h"
#include "server/metrics/policy_counts.h"
#include "server/metrics/queue_summary.h"
#include "server/metrics/settings.h"

namespace steward::metrics {

/// What the ledger has for this calendar month.
struct Books {
  /// Each is nullopt if it is hidden or unknown.
  struct Account {
    std::optional<Money> cost;
    std::optional<double> cpu_hours;
    std::optional<double> gpu_hours;
  };

  std::string currency;
  std::map<std::string, Account> by_account;
  uint64_t outbox = 0;
  bool has_trouble = false;
};

struct SourceState {
  bool is_in_use = false;  ///< Not if the site has no such thing.
  bool is_up = false;      ///< The last reading worked.
  bool is_hidden = false;
  UnixTime time = 0;  ///< Of the last one that did.
};

/// After a failure it keeps its last value, for those who can show its age.
template <class Value>
struct Source : SourceState {
  std::optional<Value> value;

  const Value* fresh() const { return is_up && value ? &*value : nullptr; }
};

/// All that any output shows.
struct Snapshot {
  std::string cluster;
  Milliseconds interval{};
  Source<QueueCensus> jobs;
  Source<NodeCensus> nodes;
  Source<SchedulerStatistics> scheduler;
  Source<Associations> associations;
  Source<EfficiencyByAccount> efficiency;
  Source<Books> billing;
  Source<PolicyCounts> policy;
  /// What has been taken out. With `jobs`, the totals may still be there.
  Privacy hidden;
  bool memory_includes_cache = false;

  std::vector<std::pair<std::string_view, SourceState>> sources() const;
  /// Takes out what an anonymous viewer may not see. No output has any other check.
  void hide(const Privacy& privacy, const Settings& settings);
  /// Empty if the controller's figures are recent.
  std::string trouble(UnixTime now) const;
  /// After this many seconds without a reading, one is overdue.
  int64_t seconds_until_stale() const { return 3 * interval.count() / 1000 + 30; }
};

}  // namespace steward::metrics
