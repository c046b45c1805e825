#pragma once

#include "core/model/node_record.h"
#include "server/notify/notice.h"

// What administrators are told, and in which words. Nothing here does I/O.
namespace steward::notify {

/// Something that is wrong now.
struct Condition {
  std::string name;  ///< Of a node or a task.
  std::string cause;
};
/// A condition gets one notice for as long as it keeps its key.
using Conditions = std::map<std::string, Condition>;

Conditions drained_nodes(const Inventory& inventory);
Conditions nodes_with_invalid_checks(const Inventory& inventory);
Conditions failing_tasks(const std::map<std::string, std::string>& errors);
/// Empty if `error` is.
Conditions broken_policy(const std::string& error, bool has_last_good);

Notice notice_of(Topic topic, const std::vector<Condition>& conditions);
/// For when the topic's last condition has gone. Nullopt if that needs no notice.
std::optional<Notice> notice_of_recovery(Topic topic);

}  // namespace steward::notify
