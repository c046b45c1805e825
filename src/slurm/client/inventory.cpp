#include "slurm/client/inventory.h"

#include <span>

#include "slurm/api/calls.h"
#include "slurm/api/installation.h"
#include "slurm/api/node_class.h"

namespace steward::slurm {
namespace {

std::vector<PartitionRecord> to_records(const partition_info_msg_t& message) {
  std::vector<PartitionRecord> records;
  for (const partition_info_t& info : std::span(message.partition_array, message.record_count)) {
    records.push_back({.name = to_text(info.name),
                       .is_default = (info.flags & PART_FLAG_DEFAULT) != 0,
                       .accepts_jobs = (info.state_up & PARTITION_SUBMIT) != 0,
                       .starts_jobs = (info.state_up & PARTITION_SCHED) != 0,
                       .node_count = info.total_nodes,
                       .most_minutes = to_number(info.max_time).value_or(kUnlimited),
                       .most_nodes = to_number(info.max_nodes).value_or(kUnlimited)});
  }
  return records;
}

NodeRecord to_record(const node_info_t& node) {
  const uint32_t base = node.node_state & NODE_STATE_BASE;
  const auto has_any = [&](uint64_t flags) { return (node.node_state & flags) != 0; };
  const std::string state = lowercase(slurm_node_state_string(node.node_state));
  const std::string system = to_text(node.os);
  const NodeAllocation allocated = allocation_of(node);
  NodeRecord record{
      .name = node.name,
      .host = to_text(node.node_hostname),
      .address = to_text(node.node_addr),
      .features = to_text(node.features),
      .gres = to_text(node.gres),
      .gres_used = to_text(node.gres_used),
      .architecture = to_text(node.arch),
      .system = lowercase(system.substr(0, system.find(' '))),
      .state = state.substr(0, state.find_first_of("*~#!%$@^-+")),
      .reason = to_text(node.reason),
      .reason_time = node.reason_time,
      .reason_uid = node.reason_uid,
      .boot_time = node.boot_time,
      .comment = to_text(node.comment),
      .kind = class_of_node(node.node_state),
      .is_down = base == NODE_STATE_DOWN || base == NODE_STATE_ERROR,
      .is_drained = has_any(NODE_STATE_DRAIN | NODE_STATE_FAIL),
      .is_only_failing = has_any(NODE_STATE_FAIL) && !has_any(NODE_STATE_DRAIN),
      .is_reserved = has_any(NODE_STATE_RES),
      .is_unknown = base == NODE_STATE_UNKNOWN,
      .is_absent =
          base == NODE_STATE_FUTURE ||
          has_any(NODE_STATE_REBOOT_ISSUED | NODE_STATE_POWERED_DOWN | NODE_STATE_POWERING_DOWN),
      .is_unreachable = has_any(NODE_STATE_POWERED_DOWN) ||
                        (base == NODE_STATE_DOWN && has_any(NODE_STATE_NO_RESPOND)),
      .is_silent = has_any(NODE_STATE_NO_RESPOND),
      .is_busy = base == NODE_STATE_ALLOCATED || base == NODE_STATE_MIXED ||
                 has_any(NODE_STATE_COMPLETING) || allocated.memory > 0,
      .awaits_reboot =
          has_any(NODE_STATE_REBOOT_REQUESTED | NODE_STATE_POWER_DOWN | NODE_STATE_POWER_DRAIN),
      .is_misconfigured = has_any(NODE_STATE_INVALID_REG),
      .boards = node.boards,
      .sockets = node.sockets,
      .cores_per_socket = node.cores,
      .threads_per_core = node.threads,
      .cpus = node.cpus,
      .usable_cpus = node.cpus_efctv,
      .allocated_cpus = allocated.cpus,
      .memory = node.real_memory,
      .usable_memory = node.real_memory - std::min(node.mem_spec_limit, node.real_memory),
      .allocated_memory = allocated.memory,
      .temporary_disk = node.tmp_disk};
  if (record.state == "allocated" && record.allocated_cpus < record.usable_cpus)
    record.state = "mixed";  // Slurm leaves it to clients to derive this state.
  if (node.cpu_load != NO_VAL && !has_any(NODE_STATE_NO_RESPOND))
    record.load = node.cpu_load / 100.0;
  const std::string partitions = to_text(node.partitions);
  for (const std::string_view name : split(partitions, ",")) record.partitions.emplace_back(name);
  return record;
}

std::vector<NodeRecord> to_records(const node_info_msg_t& message) {
  std::vector<NodeRecord> records;
  for (const node_info_t& node : std::span(message.node_array, message.record_count)) {
    if (node.name != nullptr) records.push_back(to_record(node));
  }
  return records;
}

}  // namespace

std::vector<PartitionRecord> load_partition_records() { return to_records(*fetch_partitions()); }

NodeRecord load_node_record(std::string name) {
  start_client();
  const std::vector<NodeRecord> nodes = to_records(*fetch(
      "node",
      [&](node_info_msg_t** out) { return slurm_load_node_single(out, name.data(), kShowAll); },
      free_nodes));
  if (nodes.empty()) throw Error("the controller has no node {}", excerpt(name));
  return nodes.front();
}

std::vector<NodeRecord> load_nodes() {
  start_client();
  return to_records(*fetch(
      "nodes", [](node_info_msg_t** out) { return slurm_load_node(0, out, kShowAll); },
      free_nodes));
}

Inventory load_inventory() {
  const auto partitions = fetch_partitions();
  const auto nodes = fetch_nodes(*partitions, SHOW_DETAIL);
  return {nodes->last_update, to_records(*partitions), to_records(*nodes)};
}

}  // namespace steward::slurm
