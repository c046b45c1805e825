#include "server/daemon/standby.h"

#include "slurm/api/installation.h"

namespace steward::server {

Standby::Standby(DatabaseLogin login, std::string cluster, http::Server::Options http,
                 notify::Settings notify)
    : login_(std::move(login)), cluster_(std::move(cluster)), notify_(std::move(notify)) {
  http.why_standing_by = [this] {
    const std::lock_guard lock(mutex_);
    return state_;
  };
  server_.emplace(std::move(http)).start();
  trying_.emplace("standby", [this] { return try_to_lead(); });
}

std::shared_ptr<Lease> Standby::lease() const {
  const std::lock_guard lock(mutex_);
  return acquired_;
}

void Standby::reconfigure(notify::Settings notify) {
  const std::lock_guard lock(mutex_);
  notify_ = std::move(notify);
}

notify::Settings Standby::notify_settings() const {
  const std::lock_guard lock(mutex_);
  return notify_;
}

Milliseconds Standby::try_to_lead() {
  try {
    if (!candidate_) candidate_ = std::make_shared<Lease>(login_, cluster_);
    candidate_->require_same_cluster(slurm::controller_hosts());
    if (candidate_->try_acquire()) {
      const std::lock_guard lock(mutex_);
      acquired_ = candidate_;
      return Worker::kUntilWoken;
    }
    set_state(fmt::format("standing by, as {} leads", candidate_->holder()), log::Level::info);
    outage_alert_.update(notify_settings(), "");
  } catch (const Error& error) {
    candidate_.reset();
    set_state(fmt::format("waiting for the database: {}", error.what()), log::Level::error);
    outage_alert_.update(notify_settings(), error.what());
  }
  return Milliseconds(500);
}

void Standby::set_state(const std::string& state, log::Level level) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(state_, state) != state) log::write(level, state);
}

}  // namespace steward::server
