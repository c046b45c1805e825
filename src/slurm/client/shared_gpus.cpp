#include "slurm/client/shared_gpus.h"

#include <map>
#include <set>
#include <span>

#include "slurm/api/calls.h"
#include "slurm/api/host_list.h"

namespace steward::slurm {
namespace {

/// The GPUs in the entries of shards and MPS, as in `gpu:1(IDX:1),shard:a100:2(IDX:0,2)`. Nullopt
/// if there is no entry of that form.
std::optional<std::set<uint32_t>> shared_gpus_in(std::string_view gres) {
  constexpr std::string_view kList = "(IDX:";
  std::optional<std::set<uint32_t>> gpus;
  for (size_t at = 0; (at = gres.find(kList, at)) != std::string_view::npos; ++at) {
    const std::string_view entry = gres.substr(gres.rfind(',', at) + 1);
    if (!entry.starts_with("shard:") && !entry.starts_with("mps:")) continue;
    const std::string_view rest = gres.substr(at + kList.size());
    const TaskSet listed = TaskSet::parse(rest.substr(0, rest.find(')'))).value_or(TaskSet());
    if (!gpus) gpus.emplace();
    gpus->insert(listed.indices().begin(), listed.indices().end());
  }
  return gpus;
}

std::map<std::string, std::set<uint32_t>> load_shared_gpus_by_node() {
  const auto message = fetch(
      "jobs", [](job_info_msg_t** out) { return slurm_load_jobs(0, out, kShowAll | SHOW_DETAIL); },
      free_jobs);
  std::map<std::string, std::set<uint32_t>> by_node;
  for (const job_info_t& job : std::span(message->job_array, message->record_count)) {
    const uint32_t state = job.job_state & JOB_STATE_BASE;
    if (job.gres_detail_cnt == 0 || (state != JOB_RUNNING && state != JOB_SUSPENDED)) continue;
    const Strings hosts = expand_hosts(to_text(job.nodes));
    for (size_t index = 0; index < std::min<size_t>(hosts.size(), job.gres_detail_cnt); ++index) {
      if (auto gpus = shared_gpus_in(to_text(job.gres_detail_str[index])))
        by_node[hosts[index]].merge(*gpus);
    }
  }
  return by_node;
}

}  // namespace

void restore_shared_gpus(std::vector<NodeRecord>& nodes) {
  const auto may_lack_some = [](const NodeRecord& node) {
    return node.allocated_memory + node.allocated_cpus > 0 && shared_gpus_in(node.gres_used);
  };
  if (std::ranges::none_of(nodes, may_lack_some)) return;
  auto by_node = load_shared_gpus_by_node();
  for (NodeRecord& node : nodes) {
    const auto listed = shared_gpus_in(node.gres_used);
    if (!listed) continue;
    for (const uint32_t gpu : by_node[node.name]) {
      if (!listed->contains(gpu)) node.gres_used += fmt::format(",shard:1(IDX:{})", gpu);
    }
  }
}

}  // namespace steward::slurm
