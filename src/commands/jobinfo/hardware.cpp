#include "commands/jobinfo/hardware.h"

#include <cctype>
#include <set>

#include "core/model/gres.h"
#include "slurm/api/host_list.h"

namespace steward::jobinfo {
namespace {

struct Hardware {
  Number cpus_per_core;
  bool is_known = true;
  bool has_mig = false;
};

using NodesByName = std::map<std::string_view, const NodeRecord*>;

Hardware hardware_of(const std::string& node_list, const NodesByName& nodes) {
  Hardware hardware;
  std::set<uint64_t> cpus_per_core;
  for (const std::string& name : slurm::expand_hosts(node_list)) {
    const auto found = nodes.find(name);
    if (found == nodes.end()) return {.is_known = false};
    cpus_per_core.insert(found->second->cpus_per_core());
    for (const auto& [type, count] : node_gres_by_type(found->second->gres, "gpu"))
      hardware.has_mig = hardware.has_mig || is_mig_type(type);
  }
  if (cpus_per_core.size() == 1) hardware.cpus_per_core = *cpus_per_core.begin();
  return hardware;
}

/// For a MIG instance Slurm records a use of zero, just as for a GPU that was idle.
std::string why_gpu_use_is_unknown(const MeasuredRun& run, const Hardware& hardware) {
  if (std::ranges::any_of(run.gpu_types, is_mig_type) ||
      contains(split(run.constraints, "&,()[]"), "mig=on"))
    return "Slurm cannot measure MIG instances";
  if (!run.gpu_types.empty()) return "";
  if (hardware.has_mig) return "the job's nodes have MIG instances, which Slurm cannot measure";
  return hardware.is_known ? "" : "the job may have had MIG instances, which Slurm cannot measure";
}

}  // namespace

bool is_mig_type(std::string_view type) {
  const auto is_digit = [](unsigned char letter) { return std::isdigit(letter) != 0; };
  const std::string name = lowercase(type);
  // Sites also write the profile with an underscore or a dash. A GPU has at most 7 slices.
  for (size_t at = 1; at + 2 < name.size(); ++at) {
    if (name[at] == 'g' && is_digit(name[at - 1]) && (at == 1 || !is_digit(name[at - 2])) &&
        contains(std::string_view("._-"), name[at + 1]) && is_digit(name[at + 2]))
      return true;
  }
  return name.find("mig") != std::string::npos;
}

void add_hardware(JobHistories& jobs, const std::vector<NodeRecord>& nodes) {
  NodesByName by_name;
  for (const NodeRecord& node : nodes) by_name[node.name] = &node;
  std::map<std::string, Hardware> by_node_list;
  for (JobHistory& job : jobs) {
    for (MeasuredRun& run : job.runs) {
      if (run.nodes.empty()) continue;
      const auto [entry, is_new] = by_node_list.try_emplace(run.nodes);
      if (is_new) entry->second = hardware_of(run.nodes, by_name);
      run.cpus_per_core = entry->second.cpus_per_core;
      if (run.gpus > 0) run.why_no_gpu_data = why_gpu_use_is_unknown(run, entry->second);
    }
  }
}

}  // namespace steward::jobinfo
