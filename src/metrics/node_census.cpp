#include "metrics/node_census.h"

#include "model/gres.h"

namespace steward::metrics {
namespace {

Share share_of(uint64_t total, uint64_t allocated, bool is_of_use) {
  const uint64_t rest = total - std::min(allocated, total);
  return {total - rest, is_of_use ? rest : 0, is_of_use ? 0 : rest};
}

}  // namespace

NodeClass class_of(const NodeRecord& node) {
  if (node.is_down || node.is_unknown || node.is_silent) return NodeClass::down;
  if (node.allocated_cpus > 0 || node.state == "completing" || node.state == "draining")
    return NodeClass::allocated;
  if (node.state == "fail") return NodeClass::down;
  return node.takes_no_jobs ? NodeClass::drained : NodeClass::idle;
}

Share& Share::operator+=(const Share& more) {
  allocated += more.allocated;
  idle += more.idle;
  other += more.other;
  return *this;
}

Share cpus_of(const NodeRecord& node) {
  return share_of(node.usable_cpus, node.allocated_cpus, !node.is_down && !node.is_drained);
}

std::map<std::string, Share> gpus_of(const NodeRecord& node) {
  std::map<std::string, uint64_t> used = node_gres_by_type(node.gres_used, "gpu");
  std::map<std::string, Share> shares;
  for (const auto& [type, count] : node_gres_by_type(node.gres, "gpu"))
    shares[type] = share_of(count, used[type], !node.takes_no_jobs && !node.is_unknown);
  return shares;
}

std::string failing_check(const NodeRecord& node) {
  const std::string& reason = node.reason;
  if (!(node.is_drained || node.is_down) ||
      !(reason.starts_with("Steward") || reason.starts_with("NHC:")))
    return "";
  for (const std::string_view word : split(reason, " :,\"'()")) {
    if (word.starts_with("check_")) return std::string(word);
  }
  return "other";
}

NodeCensus NodeCensus::of(Inventory inventory) {
  NodeCensus census{.nodes = std::move(inventory.nodes)};
  std::erase_if(census.nodes, [](const NodeRecord& node) { return node.state == "future"; });
  for (const PartitionRecord& partition : inventory.partitions)
    census.cpus_by_partition[partition.name];
  for (const NodeRecord& node : census.nodes) {
    const NodeClass kind = class_of(node);
    ++census.by_class.at(static_cast<size_t>(kind));
    census.cpus += cpus_of(node);
    if (kind == NodeClass::allocated || kind == NodeClass::idle)
      census.cpus_in_service += node.usable_cpus;
    for (const std::string& partition : node.partitions)
      census.cpus_by_partition[partition] += cpus_of(node);
    for (const auto& [type, share] : gpus_of(node)) {
      census.gpus += share;
      census.gpus_by_type[type] += share;
    }
  }
  return census;
}

}  // namespace steward::metrics
