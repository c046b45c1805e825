#pragma once

#include "core/store/sqlite.h"
#include "server/notify/publisher.h"

// Messages wait in the ledger's own file until the other side has answered for them.
namespace steward::billing {

/// Each goes on while the other is stuck.
enum class Lane : uint8_t { start, end };

/// It is looked up when a message is sent, so that mending a wrong one frees those that wait.
inline const std::string& routing_key(const notify::Destination& destination, Lane lane) {
  return lane == Lane::start ? destination.routing_key : destination.end_routing_key;
}

void enqueue(Sql& sql, Lane lane, const notify::Message& message);

struct Waiting {
  std::vector<int64_t> places;
  std::vector<notify::Message> messages;
};
/// The oldest that come after this place.
Waiting waiting_in(Sql& sql, Lane lane, int64_t after, size_t most);

void remove_from_outbox(Sql& sql, int64_t place);
int64_t outbox_size(Sql& sql);

}  // namespace steward::billing
