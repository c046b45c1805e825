#include "node/health/event_spool.h"

#include <unistd.h>

#include <filesystem>

#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/model/node_event_columns.h"
#include "node/health/node_state.h"

namespace steward::health {

EventSpool::EventSpool(const std::string& node)
    : directory_(fmt::format("{}/events-{}", NodeState::persistent_directory(), node)) {}

void EventSpool::create() const {
  make_directory(directory_of(directory_));
  make_directory(directory_, 0700);
}

Strings EventSpool::names() const {
  Strings names;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(directory_, ignored)) {
    if (entry.path().extension() == ".json") names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

void EventSpool::add(NodeEvent event) const {
  if (!file_exists(directory_) || names().size() >= kMostEvents) return;
  event.text = std::string(truncate(printable(event.text), NodeEvent::kLongestText));
  const std::string row = row_of(event);
  NodeState::save(fmt::format("{}/{:012}-{:x}.json", directory_, event.time, stable_hash(row)),
                  row);
}

EventSpool::Batch EventSpool::oldest(size_t most) const {
  Batch batch;
  for (const std::string& name : names()) {
    if (batch.paths.size() == most) break;
    const std::string& path = batch.paths.emplace_back(fmt::format("{}/{}", directory_, name));
    try {
      batch.events.push_back(from_row<NodeEvent>(NodeState::load(path)));
    } catch (const Error& error) {
      log::error("{} is damaged: {}", path, error.what());
    }
  }
  return batch;
}

void EventSpool::remove(const Batch& batch) {
  for (const std::string& path : batch.paths) unlink(path.c_str());
}

}  // namespace steward::health
