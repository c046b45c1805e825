#pragma once

#include <atomic>

#include "core/base/log.h"
#include "core/os/worker.h"
#include "node/agent/gpu_watch.h"
#include "node/agent/kernel_watch.h"
#include "node/agent/this_node.h"

namespace steward::agent {

/// Runs steward-health when the kernel logs a message, when the node's last job has ended, and
/// when the GPUs stop answering. Each kind of run has its own thread, so that a check that hangs
/// cannot delay the drain for an Xid. Any thread may call this.
class HealthWatch {
 public:
  HealthWatch(ThisNode node, bool runs_checks);

  /// Without checks it still records Xids.
  void set_runs_checks(bool runs_checks) { runs_checks_ = runs_checks; }
  /// If false, this returns when the GPUs are closed.
  void allow_gpus(bool is_allowed);

 private:
  Milliseconds read_kernel_log();
  Milliseconds watch_node();
  Milliseconds run_checks(std::atomic<bool>& is_due, const Strings& options, Milliseconds pause);

  const ThisNode node_;
  std::atomic<bool> runs_checks_;
  std::atomic<bool> allows_gpus_ = true;
  std::atomic<bool> is_kernel_run_due_ = false;
  std::atomic<bool> is_full_run_due_ = false;
  std::optional<KernelWatch> kernel_;
  log::RepeatedError kernel_error_;
  GpuWatch gpus_;
  bool had_jobs_ = false;
  std::optional<FileStamp> notes_;
  Worker kernel_runs_;
  Worker full_runs_;
  Worker node_watcher_;
  Worker kernel_reader_;
};

}  // namespace steward::agent
