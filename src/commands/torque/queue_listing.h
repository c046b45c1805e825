#pragma once

#include <map>

#include "core/model/job_record.h"
#include "core/model/node_record.h"

// Partitions, as `qstat -Q` and `qstat -q` show them.
namespace steward::torque {

class QueueListing {
 public:
  explicit QueueListing(std::vector<PartitionRecord> partitions)
      : partitions_(std::move(partitions)) {}

  /// A job that is pending in several partitions is counted in each, and once in the totals.
  void count(const JobRecord& job, UnixTime now);

  std::string status_text() const;
  std::string full_text() const;
  std::string limits_text() const;
  /// All queues together, as `qstat -B` shows them.
  std::string server_text(const std::string& name, bool is_full) const;

 private:
  struct Counts {
    std::map<char, uint64_t> by_state;

    uint64_t in(std::string_view states) const;
    std::string text(std::string_view states) const { return std::to_string(in(states)); }
  };
  Counts counts_of(const PartitionRecord& partition) const;

  std::vector<PartitionRecord> partitions_;
  std::map<std::string, Counts, std::less<>> counts_;
  Counts totals_;
};

}  // namespace steward::torque
