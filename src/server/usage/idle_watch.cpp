#include "server/usage/idle_watch.h"

#include "core/base/hash.h"
#include "core/os/unix_users.h"
#include "server/notify/announced.h"
#include "server/notify/outbox.h"
#include "server/usage/notices.h"
#include "slurm/api/host_list.h"

namespace steward::usage {
namespace {

constexpr auto kWasteTopic = notify::Topic::waste;

/// The steps that have been taken about one idle time of one job.
class StepLog {
 public:
  /// With other times or another mode, the action starts again with a new warning.
  StepLog(Store& store, const JobRecord& job, const Action& action, Span idle)
      : store_(store),
        key_(fmt::format("job {} {} {:.0f} {} {} {} {}", job.id, job.start, idle.from,
                         action.warn_after, action.cancel_after.value_or(0), action.is_shadow,
                         action.name)) {}

  std::string mail_tag() const { return fmt::format("{:016x}", stable_hash(key_)); }

  IdleProgress read() const {
    IdleProgress progress{.warned = time_of(IdleStep::warn),
                          .delivered = time_of(IdleStep::confirm_delivery),
                          .cancelled = time_of(IdleStep::cancel)};
    progress.is_mail_waiting = progress.warned && !progress.delivered &&
                               notify::is_mail_waiting(store_, name_of(kWasteTopic), mail_tag());
    return progress;
  }

  void add(IdleStep step, UnixTime now) const {
    add_announced(store_, kWasteTopic, {item_for(step)}, now);
  }

 private:
  std::string item_for(IdleStep step) const {
    return fmt::format("{} {}", key_, static_cast<int>(step));
  }
  std::optional<UnixTime> time_of(IdleStep step) const {
    return time_announced(store_, kWasteTopic, item_for(step));
  }

  Store& store_;
  std::string key_;
};

}  // namespace

std::optional<Measurement> IdleWatch::measure(const JobRecord& job,
                                              const Settings& settings) const {
  const std::vector<NodeReport> recent =
      shared_.reports.recent(job.id, 2 * settings.batch_interval());
  if (recent.empty()) return std::nullopt;
  std::vector<NodeReport> own = reports_of(job, slurm::expand_hosts(job.nodes), {}, recent);
  // The GPUs of a node may hang while its other figures still arrive.
  const double longest_delay =
      longest_between_samples(std::chrono::duration<double>(settings.interval).count());
  for (NodeReport& report : own) {
    if (report.seconds - report.gpu_seconds > longest_delay ||
        !reaches(report.idle_gpus, report.gpu_seconds))
      report.idle_gpus.clear();
    // This node may have reported work that is later than another node's report.
    if (!reaches(report.idle_cpus, report.seconds)) report.idle_cpus.clear();
  }
  return Measurement::of(job, own);
}

void IdleWatch::round(feed::Poll& poll) {
  const auto settings = shared_.settings.get();
  const auto accounts = shared_.accounts.get();
  if (settings->actions.empty() || !accounts) return;
  const feed::Poll::TimedQueue& queue = poll.queue();
  std::string failure;
  queue.for_each(slurm::JobDetail::with_request, [&](JobRecord& job) {
    const auto measured =
        job.phase == JobRecord::Phase::running ? measure(job, *settings) : std::nullopt;
    for (const Action& action : settings->actions) {
      const auto span =
          measured && action.can_apply_to(job) ? measured->idle_at_end(action.idle) : std::nullopt;
      if (!span) continue;
      const int64_t seconds = seconds_idle(job, *span, shared_.time.now());
      try {
        if (seconds >= action.warn_after &&
            action.covers(job, poll.cluster(), *accounts, shared_.time.now()))
          act_on({job, action, *span, seconds}, *settings, poll.inventory().time);
      } catch (const std::runtime_error& error) {
        failure = fmt::format("{} cannot be applied to job {}: {}", action.name, job.label(),
                              error.what());
      }
    }
  });
  if (!failure.empty()) throw Error("{}", failure);
}

void IdleWatch::act_on(const IdleJob& idle, const Settings& settings, UnixTime now) {
  const JobRecord& job = idle.job;
  const Action& action = idle.action;
  const std::optional<UnixUser> owner = find_user(job.uid);
  if (!owner) throw Error("there is no user with uid {} to warn", job.uid);
  IdleStep step = IdleStep::none;
  bool is_repeated = false;
  outbox_.write([&](Store& store) {
    const StepLog steps(store, job, action, idle.idle);
    const IdleProgress progress = steps.read();
    step = next_step(action, idle.seconds, progress, now);
    is_repeated = progress.cancelled.has_value();
    if (step == IdleStep::none || is_repeated) return;
    steps.add(step, now);
    if (action.is_shadow || step == IdleStep::confirm_delivery) return;
    notify::Notice notice = idle_notice(job, owner->name, action, idle.seconds, step, now);
    if (step == IdleStep::warn) notice.mail_tag = steps.mail_tag();
    post(store, settings.notify, notice, now);
  });
  if (step != IdleStep::warn && step != IdleStep::cancel) return;
  const std::string cause = idle_cause(action, idle.seconds);
  if (!is_repeated)
    log::info("usage: {} {}{} job {} of {}: {}", action.name, action.is_shadow ? "would " : "will ",
              step == IdleStep::warn ? "warn about" : "cancel", job.label(), owner->name, cause);
  if (step == IdleStep::cancel && !action.is_shadow)
    slurm_.cancel_job(job, fmt::format("This job is cancelled, because {}.", cause));
}

}  // namespace steward::usage
