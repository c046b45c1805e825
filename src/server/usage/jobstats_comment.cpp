#include "server/usage/jobstats_comment.h"

#include <cmath>

#include "core/base/base64.h"
#include "core/base/gzip.h"
#include "core/base/json.h"

namespace steward::usage {
namespace {

/// Readers divide by the totals without a check, so no total may be 0.
Json jobstats_node(const JobRecord& run, const NodeReport& node) {
  const uint64_t nodes = std::max<uint64_t>(run.node_count, 1);
  const uint64_t used = node.use.memory.value_or(0);
  const uint64_t reserved = node.memory_limit.value_or((run.memory << 20) / nodes);
  Json json{
      {"cpus", std::max<uint64_t>(nodes == 1 ? run.cpus : node.cpus.value_or(run.cpus / nodes), 1)},
      {"total_time", node.use.cpu_seconds.value_or(0)},
      {"total_memory", reserved > 0 ? reserved : std::max<uint64_t>(used, 1)},
      {"used_memory", used}};
  for (const GpuUse& gpu : node.gpus) {
    // A reader would show an unknown utilization as 0.
    const std::optional<double> busy = gpu.busy.mean();
    if (!busy || gpu.memory_size.value_or(0) == 0) continue;
    json["gpu_utilization"][gpu.id] = std::round(*busy * 1000) / 10;
    json["gpu_total_memory"][gpu.id] = *gpu.memory_size;
    json["gpu_used_memory"][gpu.id] = gpu.memory.value_or(0);
  }
  return json;
}

}  // namespace

std::string jobstats_comment(const JobRecord& run, std::span<const NodeReport> reports) {
  constexpr size_t kLongestComment = 60'000;
  if (run.seconds_used == 0) return "JS1:Short";
  Json json{{"total_time", run.seconds_used}, {"nodes", Json::object()}};
  size_t gpus = 0;
  for (const auto& [name, node] : reports_by_node(run, reports)) {
    const Json& written = json["nodes"][name] = jobstats_node(run, node);
    gpus += written.value("gpu_total_memory", Json::object()).size();
  }
  json["gpus"] = gpus;
  const std::string comment = "JS1:" + to_base64(gzip(json.dump()));
  return comment.size() <= kLongestComment ? comment : "";
}

}  // namespace steward::usage
