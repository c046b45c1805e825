#include "node/agent/gpu_watch.h"

#include <sys/prctl.h>

#include <csignal>
#include <thread>

#include "core/base/log.h"
#include "node/health/gpu_probe.h"

namespace steward::agent {

bool GpuWatch::update(bool may_open_gpus) {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  if (!may_open_gpus || !snapshot_.is_requested()) {
    stop();
  } else if (!child_ && now >= next_start_) {
    child_.emplace(Strings{"steward-agent", "--node", node_, "--watch-gpus"},
                   SpawnOptions{.program = "/proc/self/exe"});
    started_ = now;
  } else if (child_ && child_->wait_until(now + 1ms)) {
    log::error("the GPUs are not watched: {}", trim(child_->output()));
    stop();
    next_start_ = now + 10min;
    return true;
  }
  return child_ && now - started_ > 30s && !snapshot_.read();
}

void GpuWatch::stop() {
  if (!child_) return;
  child_.reset();
  snapshot_.remove();
}

void GpuWatch::keep_reading(const std::string& node) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setenv("SLURMD_NODENAME", node.c_str(), 1);
  const health::GpuSnapshot snapshot(node);
  for (const health::GpuProbe probe;; std::this_thread::sleep_for(health::GpuSnapshot::kInterval))
    snapshot.write(probe.read(health::GpuProbe::Detail::all, true));
}

}  // namespace steward::agent
