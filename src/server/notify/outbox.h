#pragma once

#include "core/base/calendar.h"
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

/// The oldest messages whose id is greater than `after`, except those that are postponed beyond
/// `now`.
Batch waiting_in(Store& store, const Channel& channel, int64_t after, size_t limit,
                 UnixTime now = 0);
void remove_from_outbox(Store& store, const std::vector<int64_t>& ids);
int64_t outbox_size(Store& store);
/// Whether a mail of a Notice with this tag is still in the outbox.
bool is_mail_waiting(Store& store, const std::string& topic, const std::string& tag);
/// The destinations that have messages.
Strings destinations_in_outbox(Store& store);

inline constexpr int64_t kSecondsToTry = 5 * 24 * 3600;
/// Like a mail server, this tries a refused message less and less often, and for five days. Returns
/// false if it has removed the message.
bool postpone(Store& store, int64_t id, const std::string& refusal, UnixTime now);
/// Why the channel's oldest postponed message was refused. Empty if it has none.
std::string first_refusal(Store& store, const Channel& channel);
/// Has the postponed messages tried again now.
void end_postponements(Store& store);

}  // namespace steward::notify
