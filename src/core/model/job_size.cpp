#include "core/model/job_size.h"

#include <cstring>

#include "core/base/text.h"
#include "core/model/arithmetic.h"
#include "core/model/gres.h"

namespace steward {
namespace {

uint64_t task_count(const JobSpec& job, uint64_t nodes) {
  return job.num_tasks ? *job.num_tasks : times(nodes, at_least_one(job.ntasks_per_node));
}

uint64_t count_in(const Text& list, std::string_view resource) {
  return list ? gres_count(*list, resource) : 0;
}

/// --ntasks-per-gpu asks for GPUs although no GRES list names them.
uint64_t gpus_implied_by_tasks(const JobSpec& job, uint64_t nodes) {
  if (job.ntasks_per_tres.value_or(0) == 0) return 0;
  const uint64_t tasks_per_gpu = job.ntasks_per_tres.value_or(1);
  return job.num_tasks ? *job.num_tasks / tasks_per_gpu : nodes;
}

/// The GPUs that the job needs, however few nodes it has.
uint64_t gpus_to_spread(const JobSpec& job, uint64_t nodes) {
  return std::max({count_in(job.tres_per_job, "gpu"),
                   times(count_in(job.tres_per_task, "gpu"), task_count(job, nodes)),
                   gpus_implied_by_tasks(job, nodes)});
}

/// The counts in a constraint such as `[fast*2&big*3]`, added up: they may be different nodes.
uint64_t nodes_by_features(const JobSpec& job) {
  uint64_t nodes = 0;
  for (const Text* text : {&job.features, &job.prefer}) {
    if (!*text) continue;
    uint64_t sum = 0;
    // Parsed as leniently as Slurm parses it.
    for (const char* at = (*text)->c_str(); (at = std::strchr(at, '*')) != nullptr;)
      sum = plus(sum, std::strtoull(++at, nullptr, 10));
    nodes = std::max(nodes, sum);
  }
  return nodes;
}

/// `7`, `1-10` or `0-15:4`.
uint64_t count_in_range(std::string_view range) {
  const std::vector<std::string_view> parts = split(range, "-:[]");
  const auto part = [&](size_t index) {
    return index < parts.size() ? parse_number(parts[index]) : Number();
  };
  const uint64_t first = part(0).value_or(0);
  const uint64_t last = part(1).value_or(first);
  return last < first ? 0 : plus((last - first) / at_least_one(part(2)), 1);
}

uint64_t count_in_ranges(std::string_view ranges) {
  uint64_t count = 0;
  for (const std::string_view range : split(ranges, ","))
    count = plus(count, count_in_range(range));
  return count;
}

/// How many names a list such as `a1,b[1-4,7]x[1-2]` holds.
uint64_t count_hosts(std::string_view list) {
  uint64_t total = 0;
  uint64_t in_item = 0;
  for (size_t at = 0; at < list.size(); ++at) {
    if (list[at] == ',' || list[at] == ' ') {
      total = plus(total, std::exchange(in_item, 0));
      continue;
    }
    in_item = std::max<uint64_t>(in_item, 1);
    if (list[at] != '[') continue;
    const size_t end = std::min(list.find(']', at), list.size());
    in_item = times(in_item, count_in_ranges(list.substr(at + 1, end - at - 1)));
    at = end;
  }
  return plus(total, in_item);
}

/// The CPUs that the job's tasks need on this many nodes.
uint64_t cpus_asked(const JobSpec& job, uint64_t nodes) {
  if (job.overcommit.value_or(0) != 0) return times(nodes, at_least_one(job.cpus_per_task));
  return std::max(job.min_cpus.value_or(1),
                  times(task_count(job, nodes), at_least_one(job.cpus_per_task)));
}

/// Slurm sets aside room for all of --ntasks-per-node, even if --ntasks is less.
uint64_t cpus_on_each_node(const JobSpec& job) {
  const uint64_t tasks = job.overcommit.value_or(0) != 0 ? 1 : job.ntasks_per_node.value_or(1);
  return std::max(job.pn_min_cpus.value_or(1), times(tasks, job.cpus_per_task.value_or(1)));
}

}  // namespace

JobSize requested_size(const JobSpec& job, const Partition& partition, uint64_t time_limit,
                       RangeEnd end) {
  const NodeShape node = partition.largest_node();
  const bool takes_whole_nodes = has_whole_nodes(job, partition);
  JobSize size{.minutes = time_limit,
               .nodes = fewest_nodes(job, partition),
               .array_tasks = array_size(job).value_or(0)};
  if (end == RangeEnd::largest) size.nodes = std::max(size.nodes, job.max_nodes.value_or(0));

  size.gpus = gpu_count(job, size.nodes);
  if (takes_whole_nodes) size.gpus = std::max(size.gpus, times(size.nodes, node.gpus));
  const uint64_t cpus =
      std::max(cpus_asked(job, size.nodes), times(size.nodes, cpus_on_each_node(job)));
  // Each of its CPUs may be on another socket, and bring that socket's GPUs.
  if (const uint64_t per_socket = count_in(job.tres_per_socket, "gpu"); end == RangeEnd::largest)
    size.gpus =
        std::max(size.gpus, std::min(times(cpus, per_socket), times(size.nodes, node.gpus)));
  size.cpus = std::max({cpus, times(size.gpus, count_in(job.cpus_per_tres, "gpu")),
                        takes_whole_nodes ? times(size.nodes, node.cpus) : 0});
  if (const auto memory = memory_request(job)) size.memory = memory->total(size, node.memory);
  return size;
}

bool requests(const JobSpec& job, std::string_view resource) {
  for (const Text* list :
       {&job.tres_per_node, &job.tres_per_job, &job.tres_per_task, &job.tres_per_socket}) {
    if (count_in(*list, resource) > 0) return true;
  }
  return resource == "gpu" && gpus_implied_by_tasks(job, 1) > 0;
}

uint64_t gpu_count(const JobSpec& job, uint64_t nodes) {
  const uint64_t per_node =
      std::max(count_in(job.tres_per_node, "gpu"),
               times(count_in(job.tres_per_socket, "gpu"), at_least_one(job.sockets_per_node)));
  return std::max(times(per_node, nodes), gpus_to_spread(job, nodes));
}

bool hides_gpus(const JobSpec& before, const JobSpec& after) {
  const auto drops = [&](Text JobSpec::* list) {
    return drops_a_type(text_of(before.*list), text_of(after.*list), "gpu");
  };
  return drops(&JobSpec::tres_per_node) || drops(&JobSpec::tres_per_job) ||
         drops(&JobSpec::tres_per_task) || drops(&JobSpec::tres_per_socket) ||
         drops(&JobSpec::cpus_per_tres) || drops(&JobSpec::mem_per_tres);
}

uint64_t fewest_nodes(const JobSpec& job, const Partition& partition) {
  const uint64_t asked = at_least_one(job.min_nodes);
  const NodeShape node = partition.largest_node();
  // With a maximum, newer releases take a longer list as nodes to choose from.
  const uint64_t listed = job.max_nodes ? 0 : count_hosts(text_of(job.req_nodes));
  // A task cannot be split between nodes.
  const uint64_t tasks = job.overcommit.value_or(0) != 0 ? 0 : job.num_tasks.value_or(0);
  const uint64_t gpus_per_task = count_in(job.tres_per_task, "gpu");
  return std::max({asked, listed, nodes_by_features(job),
                   bins_for(tasks, node.cpus / at_least_one(job.cpus_per_task)),
                   gpus_per_task == 0 ? 0 : bins_for(tasks, node.gpus / gpus_per_task),
                   bins_for(job.num_tasks.value_or(0), job.ntasks_per_node.value_or(0)),
                   bins_for(cpus_asked(job, asked), node.cpus),
                   bins_for(gpus_to_spread(job, asked), node.gpus)});
}

uint64_t most_nodes(const JobSpec& job) {
  const uint64_t asked = at_least_one(job.min_nodes);
  if (job.max_nodes.value_or(0) != 0) return std::max(asked, job.max_nodes.value_or(0));
  if (job.num_tasks) return std::max(asked, *job.num_tasks);
  const uint64_t tasks = job.min_cpus.value_or(1) / at_least_one(job.cpus_per_task);
  return std::max({asked, tasks, count_in(job.tres_per_job, "gpu")});
}

uint64_t cpu_count(const JobSpec& job, const Partition& partition) {
  const uint64_t nodes = fewest_nodes(job, partition);
  return std::max(cpus_asked(job, nodes), has_whole_nodes(job, partition)
                                              ? times(nodes, partition.largest_node().cpus)
                                              : 0);
}

std::optional<Memory> memory_request(const JobSpec& job) {
  if (job.min_mem_per_cpu) return Memory{*job.min_mem_per_cpu, Memory::Per::cpu};
  if (job.min_mem_per_node) return Memory{*job.min_mem_per_node, Memory::Per::node};
  // The two fields above override the memory per GPU, for example after an update.
  if (const uint64_t per_gpu = count_in(job.mem_per_tres, "gpu"))
    return Memory{per_gpu, Memory::Per::gpu};
  return std::nullopt;
}

uint64_t Memory::total(const JobSize& size, uint64_t node_memory) const {
  if (mebibytes == 0) return times(node_memory, size.nodes);
  if (per == Per::node) return times(mebibytes, size.nodes);
  return times(mebibytes, per == Per::cpu ? size.cpus : size.gpus);
}

uint64_t license_count(const JobSpec& job, std::string_view name) {
  uint64_t amount = 0;
  for (const std::string_view item : split(text_of(job.licenses), ",;|")) {
    const size_t end = std::min(item.find_first_of(":="), item.size());
    if (lowercase(item.substr(0, end)) != name) continue;
    amount = plus(amount, parse_number(item.substr(std::min(end + 1, item.size()))).value_or(1));
  }
  return amount;
}

Number array_size(const JobSpec& job) {
  const std::string_view indexes = text_of(job.array_inx);
  if (indexes.empty()) return std::nullopt;
  return count_in_ranges(indexes.substr(0, indexes.find('%')));
}

}  // namespace steward
