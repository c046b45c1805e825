#pragma once

#include <mutex>
#include <set>

#include "core/base/log.h"
#include "core/model/node_report.h"

namespace steward::agent {

/// The last reports of jobs that have ended, until stewardd has stored them. Each is a file. Any
/// thread may call it.
class Spool {
 public:
  static constexpr size_t kMostReports = 10'000;

  /// The directory is made for the first report, so that the agent also starts with a full disk.
  explicit Spool(std::string directory, size_t most_reports = kMostReports);

  /// If the spool is full, this removes its oldest report. Throws if the file cannot be written.
  void add(const NodeReport& report);

  struct Batch {
    Strings names;
    Strings reports;
  };
  /// The oldest reports that fit into `bytes`. A damaged file is removed.
  Batch oldest(size_t bytes);
  void remove(const Strings& names);

 private:
  void remove_locked(const std::string& name);

  const std::string directory_;
  const size_t most_reports_;
  std::mutex mutex_;
  std::set<std::string> names_;
  log::RepeatedError full_;
  log::RepeatedError unreadable_;
};

}  // namespace steward::agent
