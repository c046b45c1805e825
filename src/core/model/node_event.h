#pragma once

#include "core/base/calendar.h"
#include "core/model/drain_reason.h"

namespace steward {

/// A line of a node's history.
struct NodeEvent {
  enum class Kind : uint8_t {
    drain,
    down,
    resume,
    check,
    xid,
    reboot,
    lost_job,
    black_hole,
    repair,
    validation,
  };
  static constexpr std::array<std::string_view, 10> kKindNames{
      "drain",  "down",     "resume",     "check",  "xid",
      "reboot", "lost_job", "black_hole", "repair", "validation"};
  static constexpr size_t kLongestText = 500;

  std::string node;
  UnixTime time = 0;
  Kind kind = Kind::check;
  std::string text;  ///< It may hold a user's text.
  FaultClass fault = FaultClass::ignore;
  std::string user;  ///< Who drained the node, if that was a person.

  std::string_view kind_name() const { return kKindNames.at(static_cast<size_t>(kind)); }
  bool operator==(const NodeEvent&) const = default;
};

/// Something that stewardd needs root on a node for.
struct NodeOrder {
  static constexpr const char* kPath = "/api/v1/fleet/order";
  enum class Kind : uint8_t { run, reset_gpus, check };
  struct Result {
    uint64_t order = 0;
    int exit_code = 0;
    std::string last_line;
  };

  uint64_t id = 0;  ///< A node carries out each id at most once.
  Kind kind = Kind::check;
  std::string command;  ///< For `run`.
};

/// What an agent tells stewardd. The reply is the id of the node's order, or 0.
struct FleetReport {
  static constexpr const char* kPath = "/api/v1/fleet/report";
  static constexpr size_t kMostEvents = 200;

  std::string node;
  std::vector<NodeEvent> events;
  std::optional<NodeOrder::Result> result;
};

}  // namespace steward
