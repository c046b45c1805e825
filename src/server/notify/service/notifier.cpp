#include "server/notify/service/notifier.h"

#include "server/metrics/policy_counts.h"

namespace steward::notify {

Notifier::Notifier(Settings settings, Sources sources, StoreWriter& writer,
                   feed::Problems& problems, feed::Feed& feed, slurm::Client& slurm,
                   const TimeSource& time)
    : sources_(std::move(sources)),
      writer_(writer),
      problems_(problems),
      feed_(feed),
      slurm_(slurm),
      time_(time),
      settings_(std::make_shared<Settings>(std::move(settings))) {
  start_deliveries(*settings_);
  feed.add("alerts", *this);
  checking_.emplace("own-problems", [this] { return check_own_problems(); });
  mailing_.emplace("job-mail", [this] {
    const std::shared_ptr<const Settings> current = this->settings();
    problems_.report("job mail", [&] { job_mailer_.round(*current); });
    return current->interval;
  });
}

std::shared_ptr<const Settings> Notifier::settings() const {
  const std::lock_guard lock(mutex_);
  return settings_;
}

void Notifier::reconfigure(Settings settings) {
  start_deliveries(settings);
  {
    const std::lock_guard lock(mutex_);
    settings_ = std::make_shared<Settings>(std::move(settings));
  }
  checking_->wake();
  mailing_->wake();
  feed_.poll_now(*this);
}

void Notifier::start_deliveries(const Settings& settings) {
  Strings keys;
  writer_.write([&](Store& store) { keys = destinations_in_outbox(store); });
  for (const auto& [key, delivery] : deliveries_) keys.push_back(key);
  std::map<std::string, Routes> all;
  for (const std::string& key : keys) {
    if (key.starts_with(Route::kKeyPrefix)) all[key] = Delivery::routes_to_missing(key);
  }
  for (const Route& route : settings.routes) all[route.key()] = Delivery::routes_to(route);
  for (auto& [key, routes] : all) {
    if (const auto running = deliveries_.find(key); running != deliveries_.end()) {
      running->second.reconfigure(std::move(routes), settings.interval);
    } else {
      deliveries_.try_emplace(key, std::move(routes), settings.interval, writer_,
                              sources_.open_outbox(), problems_, time_);
    }
  }
  writer_.write(end_postponements);
}

Milliseconds Notifier::on_poll(feed::Poll& poll) {
  const std::shared_ptr<const Settings> current = settings();
  problems_.report("node alerts", [&] {
    if (current->sends(Topic::drain))
      drain_alert_.update(*current, drained_nodes(poll.inventory()));
    if (current->sends(Topic::health))
      health_alert_.update(*current, nodes_with_invalid_checks(poll.inventory()));
  });
  problems_.report("budget warnings", [&] {
    if (const auto warnings = current->sends(Topic::budget) ? sources_.warnings() : std::nullopt)
      announce(*warnings, *current, writer_, slurm_, time_.now());
  });
  return current->interval;
}

Conditions Notifier::read_policy_state() const {
  const auto counts = metrics::PolicyCounts::read(sources_.policy_statistics_path());
  return counts ? broken_policy(counts->error, counts->state == "last_good") : Conditions();
}

Milliseconds Notifier::check_own_problems() {
  const std::shared_ptr<const Settings> current = settings();
  problems_.report("policy alerts", [&] {
    if (current->sends(Topic::policy)) policy_alert_.update(*current, read_policy_state());
  });
  std::string outage;
  try {
    if (current->sends(Topic::stewardd))
      own_alert_.update(*current, failing_tasks(sources_.problems()));
  } catch (const Error& error) {
    outage = error.what();
  }
  outage_alert_.update(*current, outage);
  return std::min(current->interval, current->problem_delay / 2);
}

}  // namespace steward::notify
