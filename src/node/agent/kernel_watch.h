#pragma once

#include <map>

#include "node/health/event_spool.h"
#include "node/health/xid.h"

namespace steward::agent {

/// Follows the kernel's log. It adds Xids to the node's events, and keeps the XidSummary current.
class KernelWatch {
 public:
  /// The most important of some messages.
  enum class News : uint8_t { none, other, from_gpu_driver, fault };

  /// Throws if the log cannot be opened.
  explicit KernelWatch(const std::string& node);

  /// Reads the messages since the previous call, and does not wait for more.
  News read();

 private:
  void add_event(const health::Xid& xid);

  std::string node_;
  health::EventSpool events_;
  Fd log_;
  health::XidSummary summary_;
  bool has_summary_ = false;
  /// Has the time of the latest Xid that is an event. It is in memory, so a boot removes it.
  std::string position_path_;
  uint64_t position_;
  std::map<std::pair<std::string, uint64_t>, uint64_t> latest_events_;
};

}  // namespace steward::agent
