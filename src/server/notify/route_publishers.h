#pragma once

#include "server/notify/notice.h"

namespace steward::notify {

/// It takes the messages of messages_for().
std::unique_ptr<Publisher> publisher_for(const Route& route);

std::string routing_key_for(const Route& route, Topic topic);

/// Sends the notice without the outbox. Throws unless the destination confirms it.
void send_directly(const Route& route, const Notice& notice, const std::string& cluster,
                   UnixTime now);

}  // namespace steward::notify
