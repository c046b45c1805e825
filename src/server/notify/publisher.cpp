#include "server/notify/publisher.h"

namespace steward::notify {

std::unique_ptr<Courier> courier_to(const Destination& destination) {
  if (destination.kind == Destination::Kind::amqp) return amqp_courier(destination);
  return http_courier(destination, destination.password(), std::chrono::seconds(20));
}

}  // namespace steward::notify
