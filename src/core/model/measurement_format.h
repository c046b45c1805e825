#pragma once

#include "core/model/recorded_run.h"

// The formats in which measurements are sent and stored. Each is a JSON row, and each reader throws
// if its text is damaged.
namespace steward {

std::string serialized(const NodeReport& report);
NodeReport read_node_report(std::string_view text);

/// Takes serialized reports.
std::string serialized_batch(const std::string& node, const Strings& reports);
AgentBatch read_agent_batch(std::string_view text);

std::string serialized(const RecordedRun& run);
RecordedRun read_recorded_run(std::string_view text);

}  // namespace steward
