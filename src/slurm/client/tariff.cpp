#include "slurm/client/tariff.h"

#include <span>

#include "slurm/api/calls.h"

namespace steward::slurm {
namespace {

/// A partition's own setting, or else the cluster's.
uint64_t memory_setting(uint64_t own, uint64_t general, bool per_cpu) {
  const uint64_t memory = own == NO_VAL64 || (own & ~MEM_PER_CPU) == 0 ? general : own;
  const bool applies = memory < NO_VAL64 && ((memory & MEM_PER_CPU) != 0) == per_cpu;
  return applies ? memory & ~MEM_PER_CPU : 0;
}

uint64_t gpu_setting(const partition_info_t& info, const slurm_conf_t& conf, uint16_t type) {
  for (SlurmList list : {info.job_defaults_list, conf.job_defaults_list}) {
    for (const auto* setting : items_as<job_defaults_t>(list)) {
      if (setting->type == type) return setting->value;
    }
  }
  return 0;
}

/// With no limit to it, a time limit is all that there is to go by.
uint64_t over_time_of(const partition_info_t& info, const slurm_conf_t& conf) {
  const uint64_t minutes =
      to_number(info.over_time_limit).value_or(to_number(conf.over_time_limit).value_or(0));
  return minutes == kUnlimited ? 0 : minutes;
}

PartitionRates rates_of(const partition_info_t& info, const slurm_conf_t& conf) {
  return {
      .weights = to_text(info.billing_weights_str),
      .def_mem_per_cpu = memory_setting(info.def_mem_per_cpu, conf.def_mem_per_cpu, true),
      .def_mem_per_node = memory_setting(info.def_mem_per_cpu, conf.def_mem_per_cpu, false),
      .def_mem_per_gpu = gpu_setting(info, conf, JOB_DEF_MEM_PER_GPU),
      .def_cpu_per_gpu = gpu_setting(info, conf, JOB_DEF_CPU_PER_GPU),
      .max_mem_per_cpu = memory_setting(info.max_mem_per_cpu, conf.max_mem_per_cpu, true),
      .over_time = over_time_of(info, conf),
  };
}

uint64_t cpu_grain_of(const node_info_t& node, const slurm_conf_t& conf) {
  constexpr unsigned kBySocket = 0x2;  // CR_SOCKET, which newer releases rename.
  if (to_text(conf.select_type).ends_with("linear")) return kUnlimited;
  const bool by_socket = (conf.select_type_param & kBySocket) != 0;
  return std::max(node.cpus / std::max(node.sockets * (by_socket ? 1 : node.cores), 1), 1);
}

}  // namespace

Tariff load_tariff() {
  const auto conf = fetch_configuration();
  Tariff tariff;
  if ((conf->priority_flags & PRIORITY_FLAGS_MAX_TRES) != 0)
    tariff.combine = Tariff::Combine::max_tres;
  if ((conf->priority_flags & kMaxTresGres) != 0) tariff.combine = Tariff::Combine::max_tres_gres;

  const auto partitions = fetch_partitions();
  for (const partition_info_t& info :
       std::span(partitions->partition_array, partitions->record_count))
    tariff.partitions[to_text(info.name)] = rates_of(info, *conf);
  const auto nodes = fetch_nodes(*partitions);
  for (const node_info_t& node : std::span(nodes->node_array, nodes->record_count)) {
    if (node.name == nullptr || node.partitions == nullptr) continue;
    for (const std::string_view partition : split(node.partitions, ",")) {
      uint64_t& grain = tariff.partitions[std::string(partition)].cpu_grain;
      grain = std::max(grain, cpu_grain_of(node, *conf));
    }
  }
  return tariff;
}

}  // namespace steward::slurm
