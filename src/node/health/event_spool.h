#pragma once

#include "core/model/node_event.h"

namespace steward::health {

/// A node's events, until its agent has sent them to stewardd. Each is a file, so that any process
/// can add one. Where the node has a disk, they outlast a reboot.
class EventSpool {
 public:
  static constexpr size_t kMostEvents = 2000;

  explicit EventSpool(const std::string& node);

  /// The agent calls this while there is a `fleet` section. Until then, add() does nothing.
  void create() const;
  /// If the spool is full, the event is dropped: the first events say most about a fault.
  void add(NodeEvent event) const;

  struct Batch {
    Strings paths;
    std::vector<NodeEvent> events;
  };
  /// A damaged file has a path and no event.
  Batch oldest(size_t most) const;
  static void remove(const Batch& batch);

 private:
  Strings names() const;

  std::string directory_;
};

}  // namespace steward::health
