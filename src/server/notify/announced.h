#pragma once

#include "core/base/calendar.h"
#include "core/store/store.h"
#include "server/notify/settings.h"

// What has had its notice. An item is added in the transaction that posts the notice.
namespace steward::notify {

using Items = std::set<std::string>;

Items announced_items(Store& store, Topic topic);
std::optional<UnixTime> time_announced(Store& store, Topic topic, const std::string& item);
/// Those of the items that are announced.
Items announced_among(Store& store, Topic topic, const Items& items);
void add_announced(Store& store, Topic topic, const Items& items, UnixTime now);
void remove_announced(Store& store, Topic topic, const Items& items);
void remove_announced_before(Store& store, Topic topic, UnixTime time);

}  // namespace steward::notify
