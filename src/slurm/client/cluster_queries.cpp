#include "slurm/client/cluster_queries.h"

#include <memory>
#include <span>

#include "core/base/error.h"
#include "core/base/text.h"

#include "slurm/api/calls.h"
#include "slurm/api/cluster_conversion.h"

namespace steward::slurm {
namespace {

Accounting::Association to_association(const slurmdb_assoc_rec_t& found,
                                       const std::map<uint64_t, std::string>& qos_names) {
  const auto name_of = [&](uint64_t id) { return qos_names.contains(id) ? qos_names.at(id) : ""; };
  Accounting::Association association{
      .uid = found.uid,
      .account = to_text(found.acct),
      .partition = to_text(found.partition),
      .default_qos = name_of(found.def_qos_id),
#if STEWARD_SLURM_FROM(23, 2)
      .comment = to_text(found.comment),
#endif
  };
  for (void* id : items_of(found.qos_list))
    association.qos.push_back(name_of(parse_number(static_cast<char*>(id)).value_or(0)));
  std::erase(association.qos, "");
  return association;
}

}  // namespace

Cluster load_partitions() { return to_cluster(*fetch_partitions(), *fetch_configuration()); }

ShapesByPartition load_node_shapes() {
  const auto partitions = fetch_partitions();
  const auto nodes = fetch_nodes(*partitions, SHOW_FUTURE);

  ShapesByPartition shapes;
  for (const partition_info_t& info :
       std::span(partitions->partition_array, partitions->record_count))
    shapes.try_emplace(to_text(info.name));
  for (const node_info_t& node : std::span(nodes->node_array, nodes->record_count)) {
    if (node.name == nullptr || node.partitions == nullptr) continue;
    const NodeShape shape =
        to_shape(node.cpus, node.sockets, node.cores, node.real_memory, node.gres);
    for (const std::string_view partition : split(node.partitions, ",")) {
      std::vector<NodeShape>& known = shapes[std::string(partition)];
      if (!contains(known, shape)) known.push_back(shape);
    }
  }
  return shapes;
}

std::vector<Reservation> load_reservations() {
  const auto message = fetch_reservations();
  return to_reservations(*message, *fetch_partitions());
}

void load_accounting(const std::string& user, Accounting& accounting) {
  const TextList names({user});
  const auto message = fetch_accounting(
      "associations",
      {.flags = ASSOC_MGR_INFO_FLAG_ASSOC | ASSOC_MGR_INFO_FLAG_USERS | ASSOC_MGR_INFO_FLAG_QOS,
       .user_list = names.get()});

  std::map<uint64_t, std::string> qos_names;
  for (const auto* qos : items_as<slurmdb_qos_rec_t>(message->qos_list))
    accounting.qos_priorities[qos_names[qos->id] = to_text(qos->name)] = qos->priority;
  for (const auto* found : items_as<slurmdb_user_rec_t>(message->user_list)) {
    accounting.default_accounts[found->uid] = to_text(found->default_acct);
    if (found->admin_level >= SLURMDB_ADMIN_OPERATOR) accounting.operators.insert(found->uid);
  }
  for (const auto* found : items_as<slurmdb_assoc_rec_t>(message->assoc_list)) {
    if (found->user != nullptr)
      accounting.associations.push_back(to_association(*found, qos_names));
  }
}

}  // namespace steward::slurm
