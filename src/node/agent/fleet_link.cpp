#include "node/agent/fleet_link.h"

#include "core/base/log.h"
#include "core/model/node_event_columns.h"
#include "slurm/api/installation.h"

namespace steward::agent {

FleetLink::FleetLink(const ThisNode& node, std::function<void(bool)> on_order)
    : node_(node.name),
      on_order_(std::move(on_order)),
      events_(node_),
      orders_(node),
      worker_("fleet", [this] { return round(); }) {}

void FleetLink::configure(std::optional<Options> options) {
  {
    const std::lock_guard lock(mutex_);
    options_ = std::move(options);
  }
  worker_.wake();
}

Milliseconds FleetLink::round() {
  std::unique_lock lock(mutex_);
  const std::optional<Options> options = options_;
  lock.unlock();
  if (!options) {
    on_order_(false);
    return Worker::kUntilWoken;
  }
  std::string error;
  try {
    report(*options);
  } catch (const Error& failure) {
    error = failure.what();
  }
  if (std::exchange(last_error_, error) != error) {
    error.empty() ? log::info("sending this node's events to stewardd")
                  : log::error("fleet: {}", error);
  }
  return options->settings.interval;
}

void FleetLink::report(const Options& options) {
  constexpr std::chrono::seconds kTimeout{10};
  const health::EventSpool::Batch batch = events_.oldest(FleetReport::kMostEvents);
  order_ = from_row<uint64_t>(options.stewardd.ask(
      FleetReport::kPath, row_of(FleetReport{node_, batch.events, orders_.result_of(order_)}),
      kTimeout));
  health::EventSpool::remove(batch);
  on_order_(order_ != 0);
  if (order_ == 0 || orders_.has_started(order_)) return;
  // These two can have root on a node through Slurm too. A user in `service.user` cannot.
  const http::Client trusted = options.stewardd.trusting_only({0, slurm::slurm_user()});
  const auto order = from_row<NodeOrder>(trusted.ask(NodeOrder::kPath, node_, kTimeout));
  if (order.id == order_) orders_.start(order, options.settings.reset_command, options.has_checks);
}

}  // namespace steward::agent
