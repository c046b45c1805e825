#pragma once

#include <mutex>
#include <set>

#include "core/base/time_source.h"
#include "core/model/node_report.h"
#include "core/store/store.h"

namespace steward::usage {

using ReportsByJob = std::map<uint32_t, std::vector<NodeReport>>;

/// The agents' latest reports. The last report of a job is stored before its agent gets an answer.
/// That of a running job is kept in memory, because the next one repeats all of it. It is stored
/// only from time to time, in case its node dies. Any thread may call this.
class ReportStore {
 public:
  ReportStore(StoreWriter& writer, const TimeSource& time) : writer_(writer), time_(time) {}

  void add(std::vector<NodeReport> reports);

  /// From memory and from the database.
  ReportsByJob find(Store& store, const std::set<uint32_t>& job_ids) const;
  /// The reports of a running job that arrived within `age`.
  std::vector<NodeReport> recent(uint32_t job_id, Milliseconds age) const;

  /// Stores the reports whose stored copy is older than `age`, and removes from memory those that
  /// have not been replaced in that time.
  void checkpoint(Milliseconds age);

  /// Jobs with a report that was stored by that time, is not marked as seen, and will not be
  /// replaced.
  static std::set<uint32_t> jobs_with_news(Store& store, UnixTime received_by, size_t limit);
  /// After the clock was set back, reports would otherwise wait until it has caught up.
  static void correct_future_times(Store& store, UnixTime now);
  /// Treats the reports of these jobs as if they had arrived now.
  static void postpone(Store& store, const std::set<uint32_t>& job_ids, UnixTime now);
  static void mark_seen(Store& store, const std::set<uint32_t>& job_ids, UnixTime received_by);
  static void remove(Store& store, std::span<const NodeReport> reports);
  /// Removes the reports of each job that has had none since that time.
  static void remove_abandoned(Store& store, UnixTime before);

 private:
  using Key = std::tuple<uint32_t, std::string, int64_t>;
  struct Running {
    std::shared_ptr<const NodeReport> report;
    Clock::time_point received;
    Clock::time_point stored;
  };

  static Key key_of(const NodeReport& report) { return {report.job_id, report.node, report.began}; }
  /// Fills in the first column of each row, which is the cluster.
  void store_rows(std::vector<Store::Values> rows);
  Store::Values row_for(const NodeReport& report, bool is_new) const;

  StoreWriter& writer_;
  const TimeSource& time_;
  mutable std::mutex mutex_;
  std::map<Key, Running> running_;
};

}  // namespace steward::usage
