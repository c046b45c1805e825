#include "slurm/api/cluster_conversion.h"

#include <span>

#include <algorithm>
#include "core/base/text.h"
#include "core/model/gres.h"
#include "slurm/api/calls.h"
#include "slurm/client/cluster_queries.h"
#include "slurm/lua/fields.h"

namespace steward::slurm {
namespace {

ScriptValue memory_if(bool per_cpu, uint64_t memory) {
  const bool applies = memory != NO_VAL64 && ((memory & MEM_PER_CPU) != 0) == per_cpu;
  return applies ? to_script(memory & ~MEM_PER_CPU) : ScriptValue();
}

ScriptFields for_scripts(const partition_info_t& info) {
  return {
      {"allow_accounts", to_script(info.allow_accounts)},
      {"allow_alloc_nodes", to_script(info.allow_alloc_nodes)},
      {"allow_groups", to_script(info.allow_groups)},
      {"allow_qos", to_script(info.allow_qos)},
      {"alternate", to_script(info.alternate)},
      {"billing_weights_str", to_script(info.billing_weights_str)},
      {"def_mem_per_cpu", memory_if(true, info.def_mem_per_cpu)},
      {"def_mem_per_node", memory_if(false, info.def_mem_per_cpu)},
      {"default_time", to_script(info.default_time)},
      {"deny_accounts", to_script(info.deny_accounts)},
      {"deny_qos", to_script(info.deny_qos)},
      {"flag_default", to_script((info.flags & PART_FLAG_DEFAULT) != 0)},
      {"flags", to_script(info.flags)},
      {"max_cpus_per_node", to_script(info.max_cpus_per_node)},
      {"max_mem_per_cpu", memory_if(true, info.max_mem_per_cpu)},
      {"max_mem_per_node", memory_if(false, info.max_mem_per_cpu)},
      {"max_nodes", to_script(info.max_nodes)},
      {"max_nodes_orig", to_script(info.max_nodes)},
      {"max_oversubscribe", to_script(info.max_share)},
      {"max_share", to_script(info.max_share)},
      {"max_time", to_script(info.max_time)},
      {"min_nodes", to_script(info.min_nodes)},
      {"min_nodes_orig", to_script(info.min_nodes)},
      {"name", to_script(info.name)},
      {"nodes", to_script(info.nodes)},
      {"priority_job_factor", to_script(info.priority_job_factor)},
      {"priority_tier", to_script(info.priority_tier)},
      {"qos", to_script(info.qos_char)},
      {"state_up", to_script(info.state_up)},
      {"total_cpus", to_script(info.total_cpus)},
      {"total_nodes", to_script(info.total_nodes)},
#if STEWARD_SLURM_FROM(23, 2)
      {"max_cpus_per_socket", to_script(info.max_cpus_per_socket)},
#endif
  };
}

/// Slurm does not show assoc_list and flags_set_node to plugins.
ScriptFields for_scripts(const reserve_info_t& info) {
  return {
      {"accounts", to_script(info.accounts)},
      {"duration", to_script((info.end_time - info.start_time) / 60)},
      {"end_time", to_script(info.end_time)},
      {"features", to_script(info.features)},
      {"flags", to_script(info.flags)},
      {"full_nodes", info.core_spec_cnt == 0},
      {"licenses", to_script(info.licenses)},
      {"node_cnt", to_script(info.node_cnt)},
      {"node_list", to_script(info.node_list)},
      {"partition", to_script(info.partition)},
      {"start_time", to_script(info.start_time)},
      {"users", to_script(info.users)},
  };
}

Strings allowed_groups(const partition_info_t& info) {
  if (info.allow_groups == nullptr || lowercase(info.allow_groups) == "all") return {};
  const std::vector<std::string_view> names = split(info.allow_groups, ",");
  return {names.begin(), names.end()};
}

Partition to_partition(const partition_info_t& info) {
  return {
      .name = to_text(info.name),
      .is_default = (info.flags & PART_FLAG_DEFAULT) != 0,
      .takes_jobs = (info.state_up & PARTITION_SUBMIT) != 0,
      .exclusive = info.max_share == 0,
      .is_public = (info.flags & PART_FLAG_HIDDEN) == 0 && allowed_groups(info).empty(),
      .is_root_only = (info.flags & PART_FLAG_ROOT_ONLY) != 0,
      .bars_root = (info.flags & PART_FLAG_NO_ROOT) != 0,
      .allowed_groups = allowed_groups(info),
      .alternate = to_text(info.alternate),
      .default_time = to_number(info.default_time),
      .max_time = to_number(info.max_time).value_or(kUnlimited),
      .max_nodes = to_number(info.max_nodes).value_or(kUnlimited),
      .total_nodes = info.total_nodes,
      .total_cpus = info.total_cpus,
      .for_scripts = for_scripts(info),
  };
}

/// Both are lists of pairs of a first and a last node, ended by -1.
bool has_all(const int32_t* ranges, const int32_t* wanted) {
  if (ranges == nullptr || wanted == nullptr || *wanted == -1) return false;
  for (; *wanted != -1; wanted += 2) {
    while (*ranges != -1 && ranges[1] < wanted[0]) ranges += 2;
    if (*ranges == -1 || ranges[0] > wanted[0] || ranges[1] < wanted[1]) return false;
  }
  return true;
}

Strings partitions_closed_by(const reserve_info_t& reservation,
                             const partition_info_msg_t& partitions) {
  Strings names;
  if ((reservation.flags & RESERVE_FLAG_MAINT) == 0) return names;
  for (const partition_info_t& info :
       std::span(partitions.partition_array, partitions.record_count)) {
    if (has_all(reservation.node_inx, info.node_inx)) names.push_back(to_text(info.name));
  }
  return names;
}

/// The partition's default, or else the cluster's.
uint64_t job_default(uint16_t type, const partition_info_t& info, const slurm_conf_t& conf) {
  for (SlurmList list : {info.job_defaults_list, conf.job_defaults_list}) {
    for (const job_defaults_t* each : items_as<job_defaults_t>(list)) {
      if (each->type == type) return each->value;
    }
  }
  return 0;
}

AllocationSettings allocation_settings(const partition_info_t& info, const slurm_conf_t& conf) {
  using Unit = AllocationSettings::Unit;
  const auto either = [](uint64_t own, uint64_t general) {
    const uint64_t memory = (own & ~MEM_PER_CPU) != 0 && own < NO_VAL64 ? own : general;
    return memory < NO_VAL64 ? memory : 0;
  };
  const auto per_cpu = [](uint64_t memory) {
    return (memory & MEM_PER_CPU) != 0 ? memory & ~MEM_PER_CPU : 0;
  };
  const uint64_t default_memory = either(info.def_mem_per_cpu, conf.def_mem_per_cpu);
  const uint64_t most_memory = either(info.max_mem_per_cpu, conf.max_mem_per_cpu);
  const unsigned own_unit = info.cr_type & (kSelectCore | kSelectSocket);
  Unit unit = ((own_unit != 0 ? own_unit : conf.select_type_param) & kSelectSocket) != 0
                  ? Unit::socket
                  : Unit::core;
  if (to_text(conf.select_type).ends_with("linear")) unit = Unit::node;
  return {
      .unit = unit,
      .one_task_per_core = (conf.select_type_param & kSelectOneTaskPerCore) != 0,
      .tasks_follow_cpus = !STEWARD_SLURM_FROM(24, 11),
      .allocates_memory =
          ((own_unit != 0 ? info.cr_type : conf.select_type_param) & kSelectMemory) != 0,
      .def_mem_per_cpu = per_cpu(default_memory),
      .def_mem_per_node = per_cpu(default_memory) != 0 ? 0 : default_memory & ~MEM_PER_CPU,
      .def_mem_per_gpu = job_default(JOB_DEF_MEM_PER_GPU, info, conf),
      .def_cpu_per_gpu = job_default(JOB_DEF_CPU_PER_GPU, info, conf),
      .max_mem_per_cpu = per_cpu(most_memory),
      .min_nodes = info.min_nodes,
  };
}

}  // namespace

Cluster to_cluster(const partition_info_msg_t& partitions, const slurm_conf_t& conf) {
  Cluster cluster{.requeues_by_default = conf.job_requeue != 0};
  for (const partition_info_t& info :
       std::span(partitions.partition_array, partitions.record_count))
    cluster.partitions.emplace_back(to_partition(info)).allocation =
        allocation_settings(info, conf);
  return cluster;
}

NodeShape to_shape(uint64_t cpus, uint64_t sockets, uint64_t cores_per_socket, uint64_t memory,
                   const char* gres) {
  return {.cpus = cpus,
          .memory = memory,
          .gpus = node_gres_count(to_text(gres), "gpu"),
          .cpus_per_core =
              std::max<uint64_t>(cpus / std::max<uint64_t>(sockets * cores_per_socket, 1), 1),
          .sockets = std::max<uint64_t>(sockets, 1)};
}

std::vector<Reservation> to_reservations(const reserve_info_msg_t& reservations,
                                         const partition_info_msg_t& partitions) {
  std::vector<Reservation> all;
  for (const reserve_info_t& info :
       std::span(reservations.reservation_array, reservations.record_count)) {
    all.push_back({to_text(info.name), to_text(info.partition),
                   static_cast<uint64_t>(info.start_time), static_cast<uint64_t>(info.end_time),
                   partitions_closed_by(info, partitions), for_scripts(info)});
  }
  return all;
}

ScriptFields as_scripts_see(const Partition& partition) {
  const auto narrow = [](uint64_t number) { return static_cast<uint32_t>(number); };
  std::string name = partition.name;
  std::string alternate = partition.alternate;
  std::string groups = join(partition.allowed_groups, ",");
  partition_info_t info{};
  info.name = name.data();
  info.alternate = alternate.empty() ? nullptr : alternate.data();
  info.allow_groups = groups.empty() ? nullptr : groups.data();
  info.default_time = narrow(partition.default_time.value_or(NO_VAL));
  info.flags = partition.is_default ? PART_FLAG_DEFAULT : 0;
  info.max_cpus_per_node = INFINITE;
  info.max_nodes = narrow(partition.max_nodes);
  info.max_share = partition.exclusive ? 0 : 1;
  info.max_time = narrow(partition.max_time);
  info.priority_job_factor = info.priority_tier = 1;
  info.state_up = partition.takes_jobs ? PARTITION_UP : PARTITION_DRAIN;
  info.total_cpus = narrow(partition.total_cpus);
  info.total_nodes = narrow(partition.total_nodes);
  return for_scripts(info);
}

ScriptFields as_scripts_see(const Reservation& reservation) {
  std::string partition = reservation.partition;
  reserve_info_t info{};
  info.partition = partition.empty() ? nullptr : partition.data();
  info.start_time = static_cast<time_t>(reservation.start);
  info.end_time = static_cast<time_t>(reservation.end);
  info.flags = reservation.closes.empty() ? 0 : RESERVE_FLAG_MAINT;
  return for_scripts(info);
}

}  // namespace steward::slurm
