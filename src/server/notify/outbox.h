#pragma once

#include "core/store/store.h"
#include "server/notify/publisher.h"

// A message is written in the transaction of the event that it reports, and stays in the outbox
// until its receiver has confirmed it. Each cluster sends its own messages.
namespace steward::notify {

/// Messages of one topic for one destination. A channel keeps working while another is blocked.
/// Only names are stored, so a corrected URL or routing key also applies to the waiting messages.
struct Channel {
  std::string destination;  ///< The key of steward.yaml that describes it.
  std::string topic;

  auto operator<=>(const Channel&) const = default;
};

inline const Channel kJobStarts{"billing.publish", "job.start"};
/// Corrections have this topic too.
inline const Channel kJobEnds{"billing.publish", "job.end"};

void enqueue(Store& store, const Channel& channel, std::span<const Message> messages);
inline void enqueue(Store& store, const Channel& channel, const Message& message) {
  enqueue(store, channel, std::span(&message, 1));
}

struct Batch {
  std::vector<int64_t> ids;
  std::vector<Message> messages;
};

/// The oldest messages whose id is greater than `after`.
Batch waiting_in(Store& store, const Channel& channel, int64_t after, size_t limit);
void remove_from_outbox(Store& store, const std::vector<int64_t>& ids);
int64_t outbox_size(Store& store);

}  // namespace steward::notify
