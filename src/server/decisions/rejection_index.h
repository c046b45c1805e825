#pragma once

#include <mutex>

#include "core/base/time_source.h"
#include "core/store/storage.h"
#include "server/client/rejections.h"
#include "server/decisions/log_file.h"
#include "server/decisions/rule_examples.h"

namespace steward::decisions {

Schema rejections_schema();

/// Each user's latest rejections, copied from the decision log into the storage. A log that is
/// new to the index is read from its end, so that recent rejections are found first. Any thread may
/// call each function.
class RejectionIndex {
 public:
  RejectionIndex(Storage& storage, const TimeSource& time) : storage_(storage), time_(time) {}

  /// Empty if the site keeps no decision log.
  void set_log(std::string path);

  /// Reads the log for about this long. Returns whether it has read everything.
  bool read_log(Milliseconds duration);

  /// First reads what was logged since. Throws if there is no log.
  RejectionList find(const RejectionQuery& query);
  std::vector<RuleExample> examples_of(const std::string& rule);

 private:
  /// The part of a file that has been read.
  struct Span {
    int64_t from;
    int64_t to;
  };

  void write(const std::function<void(Store&)>& work);
  bool read_file(Store& store, const LogFile& file, Clock::time_point deadline,
                 bool reads_older_lines);
  int64_t oldest_kept() const;
  void require_log();

  Storage& storage_;
  const TimeSource& time_;
  std::mutex mutex_;
  std::string log_path_;
  std::shared_ptr<StoreWriter> writer_;
  /// The log of the last round. Its last lines can be read even if logrotate has compressed it
  /// since.
  Fd last_log_;
  Day pruned_on_;
  /// Examples are slow to read, and only the latest are kept.
  int older_blocks_with_examples_ = 50;
};

}  // namespace steward::decisions
