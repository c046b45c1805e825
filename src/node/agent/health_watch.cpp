#include "node/agent/health_watch.h"

#include "node/health/line_history.h"
#include "node/health/node_state.h"
#include "node/usage/protocol.h"

namespace steward::agent {

using namespace std::chrono_literals;

HealthWatch::HealthWatch(ThisNode node, bool runs_checks)
    : node_(std::move(node)),
      runs_checks_(runs_checks),
      gpus_(node_.name),
      kernel_runs_("kernel-checks",
                   [this] { return run_checks(is_kernel_run_due_, {"--kernel-log"}, 10s); }),
      full_runs_("all-checks", [this] { return run_checks(is_full_run_due_, {}, 60s); }),
      node_watcher_("node-watch", [this] { return watch_node(); }),
      kernel_reader_("kernel-log", [this] { return read_kernel_log(); }) {}

void HealthWatch::allow_gpus(bool is_allowed) {
  if (allows_gpus_.exchange(is_allowed) && !is_allowed) node_watcher_.wake_and_wait(5s);
}

Milliseconds HealthWatch::read_kernel_log() {
  using enum KernelWatch::News;
  try {
    if (!kernel_) kernel_.emplace(node_.name);
    const KernelWatch::News news = kernel_->read();
    if (news >= other) is_kernel_run_due_ = true;
    if (news >= from_gpu_driver) is_full_run_due_ = true;
    if (news == fault) kernel_runs_.wake();
    kernel_error_.clear();
    return 200ms;
  } catch (const Error& error) {
    kernel_.reset();
    kernel_error_.report(fmt::format("the kernel's log is not watched: {}", error.what()));
    return 10s;
  }
}

Milliseconds HealthWatch::watch_node() {
  const bool has_jobs = runs_checks_ && node_.has_jobs();
  // A job can begin and end between two calls.
  const FileStamp notes =
      FileStamp::of(usage::notes_directory(health::NodeState::directory(), node_.name));
  const bool have_notes_changed = std::exchange(notes_, notes).value_or(notes) != notes;
  if ((std::exchange(had_jobs_, has_jobs) || have_notes_changed) && !has_jobs)
    is_full_run_due_ = true;
  // The GPUs of a node that has failed its checks may need a reset.
  if (gpus_.update(runs_checks_ && allows_gpus_ &&
                   health::LineHistory::of(node_.name).failed.empty()))
    is_full_run_due_ = true;
  return 2s;
}

/// After a run, the next one waits for `pause` unless its worker is woken.
Milliseconds HealthWatch::run_checks(std::atomic<bool>& is_due, const Strings& options,
                                     Milliseconds pause) {
  if (!is_due.exchange(false) || !runs_checks_) return 2s;
  Strings command = node_.health_command();
  command.insert(command.end(), options.begin(), options.end());
  // It writes its results to syslog.
  if (!Child(command).wait_until(Clock::now() + 10min)) log::error("steward-health did not finish");
  return pause;
}

}  // namespace steward::agent
