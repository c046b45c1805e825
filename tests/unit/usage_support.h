#pragma once

#include <fmt/core.h>

#include "core/model/measurement.h"

namespace steward::testing {

/// A Monday, at 08:00 UTC.
inline constexpr UnixTime kUsageStart = 1'799'654'400;

/// A completed run of 4 CPUs and 4 GiB on each node.
inline JobRecord ended_job(int64_t seconds, uint64_t nodes = 1, uint32_t id = 7) {
  return {.id = id,
          .name = "align",
          .uid = 1000,
          .user = "student",
          .account = "physics",
          .partition = "normal",
          .phase = JobRecord::Phase::ended,
          .state = "COMPLETED",
          .submit = kUsageStart,
          .start = kUsageStart,
          .end = kUsageStart + seconds,
          .seconds_used = seconds,
          .nodes = nodes == 1 ? "n1" : fmt::format("n[1-{}]", nodes),
          .node_count = nodes,
          .cpus = 4 * nodes,
          .memory = 4096 * nodes};
}

/// The last report of a node on which the job used 1 GiB.
inline NodeReport report_of(const JobRecord& job, double busy_cpus, std::string node = "n1") {
  const auto seconds = static_cast<double>(job.seconds_used);
  return {.job_id = job.id,
          .node = std::move(node),
          .began = job.start * 1000,
          .uid = job.uid,
          .seconds = seconds,
          .gpu_seconds = seconds,
          .is_final = true,
          .use = {.cpu_seconds = busy_cpus * seconds, .memory = uint64_t{1} << 30}};
}

inline GpuUse gpu_of(std::string id, double seconds, double busy, uint64_t gibibytes = 60) {
  return {.id = std::move(id),
          .model = "NVIDIA H100 80GB HBM3",
          .busy = {seconds, seconds * busy},
          .peak = busy > 0 ? 1.0 : 0.0,
          .memory = gibibytes << 30,
          .memory_size = uint64_t{80} << 30};
}

}  // namespace steward::testing
