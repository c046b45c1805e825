#pragma once

#include <atomic>

#include "core/base/log.h"
#include "core/os/worker.h"
#include "policy/engine/policy.h"
#include "policy/engine/record.h"

namespace steward::policy {

/// Writes decisions to their policy's `log` from a thread of its own. On a slow or full disk, lines
/// are dropped and counted. A submission is never delayed.
class DecisionLog {
 public:
  static constexpr size_t kQueueBytes = size_t{64} << 20;

  struct Counts {
    uint64_t written = 0;
    uint64_t dropped = 0;

    bool operator==(const Counts&) const = default;
  };

  /// Runs in the log's thread, to add the facts that the decision did not need.
  using Complete = std::function<void(Record&)>;

  explicit DecisionLog(Complete complete, size_t queue_bytes = kQueueBytes);

  void add(std::unique_ptr<Record> record, std::shared_ptr<const Policy> policy);
  /// Waits until the queue is empty, but no longer than this.
  void flush(Milliseconds timeout);
  Counts counts() const { return {written_, dropped_}; }

 private:
  struct Entry {
    std::unique_ptr<Record> record;
    std::shared_ptr<const Policy> policy;
  };

  Milliseconds write_queued();
  void write(std::vector<Entry>& batch);
  void append(const std::string& path, std::string_view lines, uint64_t count);
  void report_drops();

  Complete complete_;
  size_t queue_bytes_;
  std::atomic<uint64_t> written_ = 0;
  std::atomic<uint64_t> dropped_ = 0;

  std::mutex mutex_;
  std::condition_variable emptied_;
  std::vector<Entry> queue_;
  size_t queued_bytes_ = 0;  ///< Includes the batch being written.
  bool is_asleep_ = true;

  // Only for the writer's thread.
  Clock::time_point last_busy_;
  Clock::time_point next_report_;
  uint64_t drops_reported_ = 0;
  log::RepeatedError failure_;
  Worker worker_;
};

}  // namespace steward::policy
