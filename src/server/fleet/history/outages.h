#pragma once

#include "core/model/node_record.h"
#include "core/store/store.h"

// The times in which nodes were out of service, from two sources. The controller shows a drain at
// once, but only while it lasts. slurmdbd has the exact ends, and what happened between two polls.
namespace steward::fleet {

/// Records what has changed since the previous call, reboots included.
void record_nodes(Store& store, const Inventory& inventory, UnixTime now);

/// Takes only the outages that had ended by `polled`, the time of the latest record_nodes().
void merge_outages(Store& store, std::vector<NodeOutage> from_slurmdbd, UnixTime polled);

/// Those that overlap the time, by node and then by their beginnings. An empty `node` means all.
std::vector<NodeOutage> read_outages(Store& store, const std::string& node, UnixTime since,
                                     UnixTime until);

/// Whether the node stayed out of service from one to the other.
bool is_continued_by(const NodeOutage& earlier, const NodeOutage& later);

}  // namespace steward::fleet
