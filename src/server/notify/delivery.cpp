#include "server/notify/delivery.h"

#include "server/notify/route_publishers.h"

namespace steward::notify {

Delivery::Delivery(Routes routes, Milliseconds interval, StoreWriter& writer,
                   std::unique_ptr<Store> reader, feed::Problems& problems, const TimeSource& time)
    : key_(routes.address),
      interval_(std::min<Milliseconds>(interval, std::chrono::seconds(2))),
      reader_(std::move(reader)),
      problems_(problems),
      sender_(writer, *reader_, std::move(routes), time) {
  worker_.emplace("delivery", [this] { return round(); });
}

Delivery::~Delivery() {
  worker_.reset();
  problems_.forget(key_);
}

Routes Delivery::routes_to(const Route& route) {
  Routes routes{route.key(), [route] { return publisher_for(route); }};
  // A topic that the destination no longer lists may still have messages.
  for (size_t index = 0; index < kTopicNames.size(); ++index) {
    const auto topic = static_cast<Topic>(index);
    routes.routing_keys.emplace_back(Channel{route.key(), name_of(topic)},
                                     routing_key_for(route, topic));
  }
  return routes;
}

Routes Delivery::routes_to_missing(const std::string& key) {
  Routes routes = routes_to({.name = key.substr(Route::kKeyPrefix.size())});
  routes.connect = []() -> std::unique_ptr<Publisher> {
    throw Refused("steward.yaml no longer has this destination");
  };
  return routes;
}

Milliseconds Delivery::round() {
  const bool has_more = sender_.round();
  const std::string problem = sender_.problem();
  problems_.report(key_, [&] {
    if (const std::string cause = problem.empty() ? refusal() : problem; !cause.empty())
      throw Error("{}", cause);
  });
  return has_more ? Milliseconds(0) : interval_;
}

std::string Delivery::refusal() const {
  for (const std::string_view topic : kTopicNames) {
    // Users type these addresses, so a refusal is only logged.
    if (topic == name_of(Topic::job)) continue;
    if (std::string cause = first_refusal(*reader_, {key_, std::string(topic)}); !cause.empty())
      return cause;
  }
  return "";
}

}  // namespace steward::notify
