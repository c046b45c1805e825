#pragma once

#include "core/model/node_event.h"
#include "core/store/storage.h"

namespace steward::fleet {

const Schema& fleet_schema();

/// An event that is there already is not added again.
void add_events(Store& store, std::span<const NodeEvent> events);

/// Texts by name. One that was never written is empty.
std::string read_value(Store& store, const std::string& name);
void write_value(Store& store, const std::string& name, std::string text);

}  // namespace steward::fleet
