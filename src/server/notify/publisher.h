#pragma once

#include <memory>
#include <span>

#include "server/notify/destination.h"

namespace steward::notify {

struct Message {
  std::string id;  ///< A repeated message has the same id.
  std::string type;
  std::string body;  ///< JSON.
};

/// The destination will not take the first message of a batch soon, but may take others.
struct Refused : Error {
  using Error::Error;
};

/// Sends messages to a destination over one connection. Do not use it again after it has thrown.
class Publisher {
 public:
  virtual ~Publisher() = default;

  /// How many messages to give deliver() at a time.
  virtual size_t batch_size() const = 0;
  /// Returns for each message why it was refused, or an empty text if the receiver confirmed it.
  /// The list may end after a message that got no reply. It may throw if no message is known to
  /// have arrived.
  virtual Strings deliver(std::span<const Message> messages, const std::string& routing_key) = 0;
  /// False if the queue or exchange is known to be missing. Throws if the receiver cannot be
  /// reached. It sends no message, and the publisher cannot be used afterwards.
  virtual bool route_exists(const std::string& /*routing_key*/) { return true; }
};

/// The publisher for the destination's kind of URL.
std::unique_ptr<Publisher> publisher_for(const Destination& destination);

std::unique_ptr<Publisher> amqp_publisher(const Destination& destination);

/// `timeout` is for each message.
std::unique_ptr<Publisher> http_publisher(const Destination& destination,
                                          const std::string& password, Milliseconds timeout,
                                          const std::string& user = "");

}  // namespace steward::notify
