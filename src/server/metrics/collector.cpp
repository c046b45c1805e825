#include "server/metrics/collector.h"

#include "core/os/unix_users.h"

namespace steward::metrics {
namespace {

/// Associations and efficiency change slowly, so their interval is this many times as long.
constexpr int kSlowness = 10;
/// The controller sends its records every few seconds, so a run's last step may arrive after its
/// end.
constexpr int64_t kSecondsForLastSteps = 10;

QueueSummary summarize_queue(feed::Poll& poll, const std::optional<NodeSummary>& nodes) {
  QueueCounter counter(poll.queue().received / 1000);
  poll.queue().for_each(slurm::JobDetail::basic, [&](const JobRecord& job) { counter.add(job); });
  QueueSummary summary = std::move(counter).finish(cached_user_name);
  if (!nodes) return summary;
  // A partition with no jobs has zeros.
  for (const auto& [name, cpus] : nodes->cpus_by_partition) summary.by_partition[name];
  return summary;
}

}  // namespace

Collector::Collector(Settings settings, Hooks hooks, feed::Feed& feed, slurm::LocalSettings slurm,
                     const TimeSource& time)
    : hooks_(std::move(hooks)),
      feed_(feed),
      slurm_(std::move(slurm)),
      time_(time),
      settings_(std::move(settings)),
      unfiltered_{.cluster = slurm_.cluster, .memory_includes_cache = slurm_.memory_includes_cache},
      controller_privacy_(slurm_.privacy),
      finished_jobs_(*this, efficiency_options()) {
  unfiltered_.jobs.is_in_use = unfiltered_.nodes.is_in_use = unfiltered_.scheduler.is_in_use = true;
  unfiltered_.billing.is_in_use = hooks_.read_billing != nullptr;
  unfiltered_.associations.is_in_use = slurm_.has_accounting;
  unfiltered_.efficiency.is_in_use =
      settings_.is_on && slurm_.has_accounting && slurm_.measures_usage;
  counted_runs_.run_script(std::string(feed::FinishedJobs::kTables));

  feed.add("metrics", *this);
  if (slurm_.has_accounting) {
    feed.add(*this);
  } else {
    accounting_privacy_.emplace();
  }
  if (unfiltered_.efficiency.is_in_use) feed.add(finished_jobs_);
}

void Collector::reconfigure(Settings settings) {
  {
    const std::lock_guard lock(mutex_);
    settings_ = std::move(settings);
  }
  feed_.poll_now(*this);
  feed_.follow_now();
}

Settings Collector::settings() const {
  const std::lock_guard lock(mutex_);
  return settings_;
}

template <class Value, class Read>
void Collector::renew(std::string_view name, Source<Value>& source, const Read& read) {
  std::optional<Value> value;
  std::string failure;
  try {
    value = read();
  } catch (const std::exception& error) {
    failure = error.what();
  }
  problems_.set(fmt::format("metrics: {}", name), failure);
  const std::lock_guard lock(mutex_);
  source.is_up = value.has_value();
  if (!value) return;
  source.value = std::move(value);
  source.time = time_.now();
}

void Collector::write(const std::function<void(Store&)>& work) {
  counted_runs_.transaction([&] { work(counted_runs_); });
}

feed::FinishedJobs::Options Collector::efficiency_options() {
  return {.name = "efficiency",
          .history_seconds = EfficiencyWindow::kSeconds,
          .delay_seconds = kSecondsForLastSteps,
          .handle = [this](const std::vector<JobRun>& runs, Store& /*store*/,
                           slurm::Database& database) { efficiency_.add(runs, database); },
          .on_round =
              [this](const std::string& error) {
                renew("efficiency", unfiltered_.efficiency, [&] {
                  return error.empty() ? efficiency_.by_account(time_.now())
                                       : throw Error("{}", error);
                });
              },
          .interval = [this] { return interval() * kSlowness; }};
}

Collector::Position Collector::begin_round(slurm::Database& database, UnixTime /*now*/) {
  if (is_idle()) return {};
  const Privacy privacy = database.privacy();
  problems_.set("metrics: slurmdbd", "");
  std::unique_lock lock(mutex_);
  const bool has_changed = std::exchange(accounting_privacy_, privacy) != privacy;
  lock.unlock();
  if (has_changed) feed_.poll_now(*this);
  return {};
}

void Collector::read_controller(feed::Poll& poll, const Settings& settings) {
  // Each source first asks for PrivateData, because what that hides must never be shown. If that
  // request has failed, the other requests are not sent, since they would only time out too.
  const auto renew_from_poll = [&](std::string_view name, auto& source, const auto& read) {
    renew(name, source, [&] {
      controller_privacy_ = poll.privacy();
      return read();
    });
  };
  renew_from_poll("nodes", unfiltered_.nodes, [&] { return NodeSummary::of(poll.inventory()); });
  renew_from_poll("jobs", unfiltered_.jobs,
                  [&] { return summarize_queue(poll, unfiltered_.nodes.value); });
  renew_from_poll("scheduler", unfiltered_.scheduler, [&] { return poll.statistics(); });

  if (!slurm_.has_accounting ||
      (unfiltered_.associations.is_up && time_.steady() < associations_due_))
    return;
  associations_due_ = time_.steady() + settings.interval * kSlowness;
  renew_from_poll("associations", unfiltered_.associations, [&] { return poll.associations(); });
}

std::string Collector::policy_statistics_path() const {
  return PolicyCounts::path_of(settings().policy_statistics, slurm_.state_directory);
}

void Collector::read_own_files() {
  if (hooks_.read_billing) renew("billing", unfiltered_.billing, hooks_.read_billing);
  const std::string path = policy_statistics_path();
  // With any other error the file may exist, and the error belongs in the log.
  if (FileStamp::of(path).error == ENOENT) {
    unfiltered_.policy = {};
    problems_.set("metrics: policy", "");
    return;
  }
  unfiltered_.policy.is_in_use = true;
  renew("policy", unfiltered_.policy, [&] { return PolicyCounts::read(path); });
}

Publication Collector::publication(const Settings& settings) const {
  // Until slurmdbd has answered, it may hide anything.
  constexpr Privacy kUnknown{.usage = true, .users = true, .accounts = true, .past_jobs = true};
  std::unique_lock lock(mutex_);
  Publication made{unfiltered_, controller_privacy_ | accounting_privacy_.value_or(kUnknown),
                   settings};
  lock.unlock();
  Snapshot& whole = made.whole;
  whole.interval = settings.interval;
  // The follower may wait for a quarter of an hour before it learns that slurmdbd has failed.
  whole.efficiency.is_up &=
      time_.now() - whole.efficiency.time <= kSlowness * whole.seconds_until_stale();
  return made;
}

Milliseconds Collector::on_poll(feed::Poll& poll) {
  if (is_idle()) return Worker::kUntilWoken;
  const Clock::time_point began = time_.steady();
  const Settings current = settings();
  read_controller(poll, current);
  read_own_files();
  hooks_.publish(publication(current), poll);
  // However large the site, Slurm is idle most of the time.
  const auto taken = std::chrono::duration_cast<Milliseconds>(time_.steady() - began);
  return std::max(current.interval - taken,
                  std::min<Milliseconds>(taken * 2, std::chrono::seconds(20)));
}

}  // namespace steward::metrics
