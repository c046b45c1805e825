#include "server/notify/delivery.h"

#include "server/notify/route_publishers.h"

namespace steward::notify {

Delivery::Delivery(Routes routes, Milliseconds interval, StoreWriter& writer,
                   std::unique_ptr<Store> reader, feed::Problems& problems, const TimeSource& time)
    : key_(routes.address),
      writer_(writer),
      reader_(std::move(reader)),
      problems_(problems),
      time_(time),
      new_routes_(std::move(routes)),
      interval_(interval) {
  worker_.emplace("delivery", [this] { return round(); });
}

void Delivery::reconfigure(Routes routes, Milliseconds interval) {
  const std::lock_guard lock(mutex_);
  new_routes_ = std::move(routes);
  interval_ = interval;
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
  std::unique_lock lock(mutex_);
  if (auto routes = std::exchange(new_routes_, std::nullopt))
    sender_.emplace(writer_, *reader_, *std::move(routes), time_);
  const Milliseconds delay = std::min<Milliseconds>(interval_, std::chrono::seconds(2));
  lock.unlock();
  const bool has_more = sender_.value().round();
  const std::string problem = sender_.value().problem();
  problems_.report(key_, [&] {
    if (const std::string cause = problem.empty() ? refusal() : problem; !cause.empty())
      throw Error("{}", cause);
  });
  return has_more ? Milliseconds(0) : delay;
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
