#pragma once

#include "core/config/usage_section.h"
#include "node/agent/exporter.h"
#include "node/agent/reporter.h"
#include "node/usage/gpu_sampler.h"
#include "node/usage/node_sampler.h"

namespace steward::agent {

/// steward-agent while `usage` is switched on. For one thread, which must never wait for long,
/// because the last task of each step waits for it.
class Agent {
 public:
  struct Options {
    std::string node;
    AgentSettings settings;
    std::string cgroup_mount_point;
    Send send;
  };

  /// Continues with the jobs that the previous agent of this node has saved. Throws if that agent
  /// is still running.
  explicit Agent(Options options);
  ~Agent();
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;

  /// Call answer_request() when this socket is readable.
  int socket() const { return listener_.get(); }
  void answer_request();
  /// Call this once in each interval.
  void sample();
  /// Leaves what the next agent of this node needs.
  void save();

 private:
  std::string path_of(std::string_view suffix) const;
  void spool_finished();

  const std::string node_;
  const Fd lock_;
  usage::NodeSampler sampler_;
  usage::GpuSampler gpus_;
  Spool spool_;
  std::optional<Exporter> exporter_;
  Fd listener_;
  int samples_until_batch_;
  log::RepeatedError spool_error_;
  Reporter reporter_;
  std::optional<Worker> sweeper_;
};

}  // namespace steward::agent
