#include "server/notify/publisher.h"

namespace steward::notify {

std::unique_ptr<Publisher> publisher_for(const Destination& destination) {
  if (destination.kind == Destination::Kind::amqp) return amqp_publisher(destination);
  return http_publisher(destination, destination.password(), std::chrono::seconds(20));
}

}  // namespace steward::notify
