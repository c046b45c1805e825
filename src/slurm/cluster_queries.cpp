#include "slurm/cluster_queries.h"

#include <memory>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "model/gres.h"
#include "slurm/api.h"

namespace steward::slurm {
namespace {

constexpr uint16_t kShowAll = SHOW_ALL | SHOW_LOCAL;

template <class Message, class Load>
auto fetch(std::string_view what, const Load& load, void (*free_message)(Message*)) {
  Message* message = nullptr;
  if (load(&message) != SLURM_SUCCESS || message == nullptr)
    throw Error("cannot load the {}: {}", what, slurm_strerror(errno));
  return std::unique_ptr<Message, void (*)(Message*)>(message, free_message);
}

auto fetch_partitions() {
  return fetch(
      "partitions",
      [](partition_info_msg_t** out) { return slurm_load_partitions(0, out, kShowAll); },
      slurm_free_partition_info_msg);
}

Partition to_partition(const partition_info_t& info) {
  const std::string groups = lowercase(to_text(info.allow_groups));
  return {
      .name = to_text(info.name),
      .is_default = (info.flags & PART_FLAG_DEFAULT) != 0,
      .takes_jobs = (info.state_up & PARTITION_SUBMIT) != 0,
      .exclusive = info.max_share == 0,
      .is_public = (info.flags & PART_FLAG_HIDDEN) == 0 && (groups.empty() || groups == "all"),
      .alternate = to_text(info.alternate),
      .default_time = to_number(info.default_time),
      .max_time = to_number(info.max_time).value_or(kUnlimited),
      .max_nodes = to_number(info.max_nodes).value_or(kUnlimited),
      .total_nodes = info.total_nodes,
      .total_cpus = info.total_cpus,
  };
}

}  // namespace

Cluster load_partitions() {
  const auto message = fetch_partitions();
  Cluster cluster;
  for (const partition_info_t& info : std::span(message->partition_array, message->record_count)) {
    cluster.partitions.push_back(to_partition(info));
  }
  return cluster;
}

ShapesByPartition load_node_shapes() {
  const auto partitions = fetch_partitions();
  const auto nodes = fetch(
      "nodes", [](node_info_msg_t** out) { return slurm_load_node(0, out, kShowAll); },
      slurm_free_node_info_msg);
  slurm_populate_node_partitions(nodes.get(), partitions.get());

  ShapesByPartition shapes;
  for (const node_info_t& node : std::span(nodes->node_array, nodes->record_count)) {
    if (node.name == nullptr || node.partitions == nullptr) continue;
    const NodeShape shape{node.cpus, node.real_memory, node_gres_count(to_text(node.gres), "gpu")};
    for (const std::string_view partition : split(node.partitions, ",")) {
      std::vector<NodeShape>& known = shapes[std::string(partition)];
      if (!contains(known, shape)) known.push_back(shape);
    }
  }
  return shapes;
}

std::vector<Reservation> load_reservations() {
  const auto message = fetch(
      "reservations", [](reserve_info_msg_t** out) { return slurm_load_reservations(0, out); },
      slurm_free_reservation_info_msg);
  std::vector<Reservation> reservations;
  for (const reserve_info_t& info : std::span(message->reservation_array, message->record_count)) {
    reservations.push_back({to_text(info.name), to_text(info.partition)});
  }
  return reservations;
}

}  // namespace steward::slurm
