#include "server/metrics/node_summary.h"

#include "core/model/gres.h"
#include "core/model/job_id.h"

namespace steward::metrics {
namespace {

Utilization utilization_of(uint64_t total, uint64_t allocated, bool is_in_service) {
  const uint64_t rest = total - std::min(allocated, total);
  return {total - rest, is_in_service ? rest : 0, is_in_service ? 0 : rest};
}

/// How many GPUs carry one entry of shards or MPS shares. Slurm 22.05 lists those GPUs, as
/// in `(IDX:0,2-3)`. 24.11 gives the shares of each, as in `(2/2,0/2,1/2)`;
/// and 26.05 writes `-/2` for a GPU that a job has as a whole.
uint64_t gpus_listed_in(std::string_view list) {
  if (list.starts_with("IDX:")) return TaskSet::parse(list.substr(4)).value_or(TaskSet()).size();
  return std::ranges::count_if(split(list, ","), [](std::string_view gpu) {
    return !gpu.starts_with("0/") && !gpu.starts_with("-/");
  });
}

/// By type, which is empty where gres.conf gives the shares none.
std::map<std::string, uint64_t> shared_gpus_in_use(const NodeRecord& node) {
  std::map<std::string, uint64_t> counts;
  for (std::string_view rest = node.gres_used; !rest.empty();) {
    // Such as `shard:(null):3(2/2,1/2)`, where a comma in brackets does not end it.
    size_t end = 0;
    for (bool is_in_brackets = false; end < rest.size() && (is_in_brackets || rest[end] != ',');
         ++end)
      is_in_brackets = rest[end] == '(' || (is_in_brackets && rest[end] != ')');
    const std::string_view entry = rest.substr(0, end);
    rest.remove_prefix(std::min(end + 1, rest.size()));

    const std::string_view name = entry.substr(0, entry.find(':'));
    if (name != "shard" && name != "mps") continue;
    for (const auto& [type, shares] : node_gres_by_type(entry, name)) {
      if (entry.ends_with(')')) {
        const std::string_view list = entry.substr(entry.rfind('(') + 1);
        counts[type] += gpus_listed_in(list.substr(0, list.size() - 1));
      } else if (const uint64_t all = node_gres_count(node.gres, name); all > 0) {
        // With no list, these shares need at least so many GPUs.
        counts[type] += (shares * node_gres_count(node.gres, "gpu") + all - 1) / all;
      }
    }
  }
  return counts;
}

}  // namespace

Utilization& Utilization::operator+=(const Utilization& more) {
  allocated += more.allocated;
  idle += more.idle;
  other += more.other;
  return *this;
}

Utilization cpus_of(const NodeRecord& node) {
  return utilization_of(node.usable_cpus, node.allocated_cpus, node.is_in_service());
}

std::map<std::string, Utilization> gpus_of(const NodeRecord& node) {
  std::map<std::string, uint64_t> used = node_gres_by_type(node.gres_used, "gpu");
  std::map<std::string, uint64_t> shared = shared_gpus_in_use(node);
  uint64_t of_any_type = std::exchange(shared[""], 0);
  std::map<std::string, Utilization> shares;
  for (const auto& [type, count] : node_gres_by_type(node.gres, "gpu")) {
    const uint64_t taken = std::min(used[type] + shared[type], count);
    const uint64_t more = std::min(of_any_type, count - taken);
    of_any_type -= more;
    shares[type] = utilization_of(count, taken + more, node.is_in_service());
  }
  return shares;
}

std::string failing_check(const NodeRecord& node) {
  const std::string& reason = node.reason;
  if (!node.is_out() || !(reason.starts_with("Steward") || reason.starts_with("NHC:"))) return "";
  for (const std::string_view word : split(reason, " :,\"'()")) {
    if (word.starts_with("check_")) return std::string(word);
  }
  return "other";
}

NodeSummary NodeSummary::of(Inventory inventory) {
  NodeSummary summary{.nodes = std::move(inventory.nodes)};
  std::erase_if(summary.nodes,
                [](const NodeRecord& node) { return node.kind == NodeClass::future; });
  for (const PartitionRecord& partition : inventory.partitions)
    summary.cpus_by_partition[partition.name];
  for (const NodeRecord& node : summary.nodes) {
    ++summary.by_class.at(static_cast<size_t>(node.kind));
    summary.cpus += cpus_of(node);
    if (node.is_in_service()) summary.cpus_in_service += node.usable_cpus;
    for (const std::string& partition : node.partitions)
      summary.cpus_by_partition[partition] += cpus_of(node);
    for (const auto& [type, share] : gpus_of(node)) {
      summary.gpus += share;
      summary.gpus_by_type[type] += share;
    }
  }
  return summary;
}

}  // namespace steward::metrics
