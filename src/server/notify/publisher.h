#pragma once

#include <memory>
#include <span>

#include "server/notify/destination.h"

namespace steward::notify {

struct Message {
  std::string id;  ///< The same however often it is sent.
  std::string type;
  std::string body;  ///< JSON.
};

/// Takes messages to a destination, over a connection that it keeps. It must not be used again
/// after it has thrown.
class Courier {
 public:
  virtual ~Courier() = default;

  /// How many messages to give it at a time.
  virtual size_t load() const = 0;
  /// For each message, why it was not taken; or nothing, once the other side answers for it.
  /// It may stop after one that got no reply. Throws if none can be vouched for.
  virtual Strings deliver(std::span<const Message> messages, const std::string& routing_key) = 0;
  /// Sends nothing. False if the queue or exchange is known to be missing; throws if the other side
  /// cannot be reached. The courier is spent afterwards.
  virtual bool has_way_for(const std::string& routing_key) = 0;
};

/// Of the kind that the URL asks for.
std::unique_ptr<Courier> courier_to(const Destination& destination);

std::unique_ptr<Courier> amqp_courier(const Destination& destination);

/// `timeout` is for each message.
std::unique_ptr<Courier> http_courier(const Destination& destination, const std::string& password,
                                      Milliseconds timeout, const std::string& user = "");

}  // namespace steward::notify
