#include "server/metrics/collector.h"

#include <malloc.h>

#include "core/base/log.h"
#include "core/os/unix_users.h"
#include "slurm/api/installation.h"
#include "slurm/client/history.h"
#include "slurm/client/inventory.h"
#include "slurm/client/records.h"
#include "slurm/client/scheduler.h"
#include "slurm/client/shared_gpus.h"

namespace steward::metrics {
namespace {

using namespace std::chrono_literals;

/// What comes from accounting changes slowly, and is read so many times less often.
constexpr int kSlowness = 10;

NodeCensus count_nodes() {
  Inventory inventory = slurm::load_inventory();
  slurm::restore_shared_gpus(inventory.nodes);
  return NodeCensus::of(std::move(inventory));
}

QueueCensus count_jobs(const std::optional<NodeCensus>& nodes) {
  QueueCounter counter(unix_time());
  slurm::for_each_job({}, [&](const JobRecord& job) { counter.add(job); });
  QueueCensus census = std::move(counter).finish(cached_user_name);
  // A partition with no jobs has zeros.
  if (!nodes) return census;
  for (const auto& [name, cpus] : nodes->cpus_by_partition) census.by_partition[name];
  return census;
}

/// However large the site, Slurm is left alone most of the time.
Milliseconds rest_after(Clock::time_point began, Milliseconds interval) {
  const auto taken = std::chrono::duration_cast<Milliseconds>(Clock::now() - began);
  return std::max(interval - taken, std::min<Milliseconds>(taken * 2, 20s));
}

}  // namespace

Collector::Collector(Settings settings, Hooks hooks)
    : hooks_(std::move(hooks)),
      settings_(std::move(settings)),
      whole_{.cluster = slurm::cluster_name(),
             .memory_includes_cache = slurm::memory_includes_cache()},
      controllers_privacy_(slurm::privacy_here()) {
  whole_.jobs.is_in_use = whole_.nodes.is_in_use = whole_.scheduler.is_in_use = true;
  whole_.billing.is_in_use = hooks_.read_books != nullptr;
  whole_.associations.is_in_use = slurm::has_accounting();
  whole_.efficiency.is_in_use = slurm::has_accounting() && slurm::seconds_between_samples();
  if (!slurm::has_accounting()) accountings_privacy_.emplace();
  controller_.emplace("metrics", [this] { return read_controller(); });
  if (slurm::has_accounting())
    accounting_.emplace("metrics-dbd", [this] { return read_accounting(); });
}

void Collector::reconfigure(Settings settings) {
  {
    const std::lock_guard lock(mutex_);
    settings_ = std::move(settings);
  }
  controller_->wake();
  if (accounting_) accounting_->wake();
}

Settings Collector::settings() const {
  const std::lock_guard lock(mutex_);
  return settings_;
}

/// Logs a failure when it begins, changes or ends.
template <class Value, class Read>
void Collector::renew(std::string_view name, Source<Value>& source, const Read& read) {
  std::optional<Value> value;
  std::string failure;
  try {
    value = read();
  } catch (const std::exception& error) {
    failure = error.what();
  }
  const std::lock_guard lock(mutex_);
  source.is_up = value.has_value();
  if (value) {
    source.value = std::move(value);
    source.time = unix_time();
  }
  if (std::exchange(failures_[name], failure) == failure) return;
  failure.empty() ? log::info("metrics: {}: working again", name)
                  : log::error("metrics: {}: {}", name, failure);
}

void Collector::read_own_files(const Settings& settings) {
  if (hooks_.read_books) renew("billing", whole_.billing, hooks_.read_books);
  const std::string path = settings.policy_statistics.empty()
                               ? slurm::state_directory() + "/steward/policy-stats.json"
                               : settings.policy_statistics;
  // Any other error means that it may be there, and is worth a word in the log.
  const bool is_there = FileStamp::of(path).error != ENOENT;
  if (!is_there) whole_.policy = {};
  whole_.policy.is_in_use = is_there;
  if (is_there)
    renew("policy", whole_.policy,
          [&] { return PolicyCounts::parse(read_file(path, size_t{16} << 20)); });
}

Milliseconds Collector::read_controller() {
  const auto began = Clock::now();
  const Settings present = settings();
  // First, as what it hides must never be shown; and if it fails, so would the rest, slowly.
  std::string failure;
  try {
    controllers_privacy_ = slurm::load_controllers_privacy();
  } catch (const Error& error) {
    failure = error.what();
  }
  const auto if_up = [&](auto read) {
    return [&failure, read] { return failure.empty() ? read() : throw Error("{}", failure); };
  };
  renew("nodes", whole_.nodes, if_up(count_nodes));
  renew("jobs", whole_.jobs, if_up([this] { return count_jobs(whole_.nodes.value); }));
  renew("scheduler", whole_.scheduler, if_up(slurm::load_scheduler_statistics));
  read_own_files(present);
  malloc_trim(0);

  std::unique_lock lock(mutex_);
  const auto shown = std::make_shared<Snapshot>(whole_);
  // Until slurmdbd has said what it hides, it may be anything.
  const Privacy privacy =
      controllers_privacy_ |
      accountings_privacy_.value_or(Privacy{.usage = true, .users = true, .accounts = true});
  lock.unlock();
  shown->interval = present.interval;
  // Their thread may hang for a quarter of an hour before it learns of a failure.
  for (SourceState* slow :
       std::initializer_list<SourceState*>{&shown->associations, &shown->efficiency})
    slow->is_up =
        slow->is_up && unix_time() - slow->time <= kSlowness * shown->seconds_until_stale();
  shown->hide(privacy, present);
  hooks_.publish(shown, present);
  return rest_after(began, present.interval);
}

Milliseconds Collector::read_accounting() {
  const auto began = Clock::now();
  Source<Privacy> privacy;
  renew("slurmdbd", privacy, slurm::load_accountings_privacy);
  std::unique_lock lock(mutex_);
  const bool is_news = privacy.value && privacy.value != accountings_privacy_;
  if (privacy.value) accountings_privacy_ = privacy.value;
  lock.unlock();
  const Milliseconds interval = settings().interval;
  const bool is_due = began - accounting_read_ >= interval * kSlowness || !privacy.is_up ||
                      !whole_.associations.is_up ||
                      (whole_.efficiency.is_in_use && !whole_.efficiency.is_up);
  if (is_due) {
    accounting_read_ = began;
    renew("associations", whole_.associations, slurm::load_associations);
  }
  if (is_news) controller_->wake();
  if (is_due && whole_.efficiency.is_in_use)
    renew("efficiency", whole_.efficiency, [&] { return window_.catch_up(unix_time()); });
  return rest_after(began, interval);
}

}  // namespace steward::metrics
