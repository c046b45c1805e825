// What Slurm may allocate to a job. See job_size.h.
#include <algorithm>
#include <array>

#include "core/model/arithmetic.h"
#include "core/model/gres.h"
#include "core/model/job_size.h"

namespace steward {
namespace {

using Unit = AllocationSettings::Unit;

uint64_t gpus_in(const Text& list) { return list ? gres_count(*list, "gpu") : 0; }
uint64_t round_up(uint64_t count, uint64_t step) { return times(bins_for(count, step), step); }

/// An update can raise the node count above the tasks or GPUs. Each of those nodes then gets one.
uint64_t gpus_needed(const JobSpec& job, uint64_t nodes) {
  // As with CPUs, Slurm sets aside GPUs for all of --ntasks-per-node, even if --ntasks is less.
  const uint64_t gpus =
      std::max(gpu_count(job, nodes),
               times(gpus_in(job.tres_per_task), times(nodes, job.ntasks_per_node.value_or(0))));
  if (!requests(job, "gpu")) return gpus;
  return std::max(
      gpus, times(at_least_one(job.min_nodes), std::max<uint64_t>(gpus_in(job.tres_per_task), 1)));
}

/// One job on a number of nodes of one kind.
class Estimate {
 public:
  Estimate(const JobSpec& job, const Partition& partition, const AllocationSettings& settings,
           const NodeShape& node, uint64_t nodes)
      : job_(job),
        settings_(settings),
        node_(node),
        nodes_(nodes),
        cpus_available_(times(nodes, nodes == 1 ? node.cpus : partition.largest_node().cpus)),
        is_whole_(has_whole_nodes(job, partition) || job.core_spec || settings_.unit == Unit::node),
        gpus_asked_(gpus_needed(job, nodes)),
        memory_(memory_rate()) {}

  JobSize size() const {
    JobSize size{.nodes = nodes_, .gpus = gpus_asked_};
    size.cpus = is_whole_ ? times(nodes_, node_.cpus) : cpus(size.gpus);
    const uint64_t all_gpus = times(nodes_, node_.gpus);
    size.gpus =
        std::max(size.gpus, is_whole_ ? all_gpus : std::min(gpus_for_extra_tasks(), all_gpus));
    // Each CPU of the job may be on another socket, and bring that socket's GPUs.
    if (const uint64_t per_socket = gpus_in(job_.tres_per_socket); per_socket != 0 && !is_whole_) {
      size.gpus = std::max(size.gpus, std::min(times(size.cpus, per_socket), all_gpus));
      size.cpus = cpus(size.gpus);
    }
    size.memory = memory(size);
    return size;
  }

 private:
  /// The job's request, or else the default. 0 per node means all memory of the node.
  std::optional<Memory> memory_rate() const {
    if (const auto asked = memory_request(job_)) return asked;
    if (!settings_.allocates_memory) return std::nullopt;
    if (settings_.def_mem_per_gpu != 0 && gpus_asked_ != 0)
      return Memory{settings_.def_mem_per_gpu, Memory::Per::gpu};
    if (settings_.def_mem_per_cpu != 0) return Memory{settings_.def_mem_per_cpu, Memory::Per::cpu};
    return Memory{settings_.def_mem_per_node, Memory::Per::node};
  }

  Number memory(const JobSize& size) const {
    if (!memory_) return std::nullopt;
    // Rounded up, so that the result is never less than the request. Otherwise a job could be
    // refused because of a maximum that was set for it.
    const Memory divided{bins_for(memory_->mebibytes, is_whole_ ? 1 : cpu_factor()), memory_->per};
    return divided.total(size, node_.memory);
  }

  /// Above MaxMemPerCPU, Slurm multiplies the CPUs and divides the memory of each.
  uint64_t cpu_factor() const {
    if (!memory_ || memory_->per != Memory::Per::cpu) return 1;
    return std::max<uint64_t>(bins_for(memory_->mebibytes, settings_.max_mem_per_cpu), 1);
  }

  /// The CPUs that keep memory which is not counted by the CPU within MaxMemPerCPU.
  uint64_t cpus_for_memory(Memory::Per per) const {
    if (!memory_ || memory_->per != per) return 0;
    return bins_for(memory_->mebibytes != 0 ? memory_->mebibytes : node_.memory,
                    settings_.max_mem_per_cpu);
  }

  /// Threads of a core that the job may not use are allocated to it all the same.
  uint64_t with_idle_threads(uint64_t cpus) const {
    const uint64_t for_tasks =
        times(job_.ntasks_per_core.value_or(kUnlimited), at_least_one(job_.cpus_per_task));
    const uint64_t usable = std::clamp<uint64_t>(
        std::min(job_.threads_per_core.value_or(kUnlimited), for_tasks), 1, node_.cpus_per_core);
    return usable == node_.cpus_per_core ? cpus
                                         : times(bins_for(cpus, usable), node_.cpus_per_core);
  }

  uint64_t cpus_per_task() const {
    const uint64_t cpus = with_idle_threads(times(at_least_one(job_.cpus_per_task), cpu_factor()));
    return job_.ntasks_per_core || settings_.one_task_per_core ? round_up(cpus, node_.cpus_per_core)
                                                               : cpus;
  }

  uint64_t cpus_per_gpu() const {
    const uint64_t asked = gpus_in(job_.cpus_per_tres);
    const uint64_t cpus = times(asked != 0 ? asked : settings_.def_cpu_per_gpu, cpu_factor());
    return with_idle_threads(std::max(cpus, cpus_for_memory(Memory::Per::gpu)));
  }

  uint64_t tasks(uint64_t gpus) const {
    if (job_.overcommit.value_or(0) != 0) return nodes_;
    return std::max({nodes_, job_.num_tasks.value_or(0),
                     times(gpus, job_.ntasks_per_tres.value_or(0)),
                     bins_for(job_.min_cpus.value_or(0), at_least_one(job_.cpus_per_task))});
  }

  /// The CPUs on each node, however few tasks and GPUs it gets.
  uint64_t cpus_on_every_node(uint64_t gpus) const {
    const uint64_t tasks =
        job_.overcommit.value_or(0) != 0 ? 1 : at_least_one(job_.ntasks_per_node);
    uint64_t cpus =
        std::max({times(tasks, cpus_per_task()),
                  with_idle_threads(times(job_.pn_min_cpus.value_or(1), cpu_factor())),
                  with_idle_threads(round_up(cpus_for_memory(Memory::Per::node), tasks)),
                  times(gpus_on_every_node(gpus), cpus_per_gpu())});
    if (!job_.enforce_binding) return cpus;
    // From Slurm 24.11, a job without a task count gets cores for as many tasks as the node could
    // run.
    if (gpus != 0 && !job_.num_tasks && !job_.ntasks_per_node) return std::max(cpus, node_.cpus);
    // If Slurm adds nodes, it may first give each task the CPUs of all GPUs of one node.
    if (nodes_ > at_least_one(job_.min_nodes) && !job_.ntasks_per_node) {
      const uint64_t for_tasks =
          times(times(gpus_on_every_node(gpus), cpus_per_gpu()), this->tasks(gpus));
      cpus = std::max(cpus, std::min(for_tasks, node_.cpus));
    }
    // The job gets a core on the socket of each of its GPUs.
    return std::max(cpus, std::min(gpus, node_.sockets) * node_.cpus_per_core);
  }

  /// A minimum of CPUs per node can make Slurm count more tasks than the job has, but not more than
  /// one for each CPU that the real tasks and their GPUs need.
  uint64_t gpus_for_extra_tasks() const {
    if (!settings_.tasks_follow_cpus || job_.ntasks_per_node) return 0;
    const uint64_t minimum =
        std::max(job_.pn_min_cpus.value_or(1), cpus_for_memory(Memory::Per::node));
    const uint64_t needed =
        std::max(times(tasks(gpus_asked_), cpus_per_task()), times(gpus_asked_, cpus_per_gpu()));
    const uint64_t counted = std::min(times(nodes_, minimum) / at_least_one(job_.cpus_per_task),
                                      times(nodes_, round_up(needed, node_.cpus_per_core)));
    return times(counted, gpus_in(job_.tres_per_task));
  }

  uint64_t gpus_on_every_node(uint64_t gpus) const {
    return std::min(gpus, std::max<uint64_t>(gpus_in(job_.tres_per_node), 1));
  }

  uint64_t cpus(uint64_t gpus) const {
    const uint64_t grain = node_.cpus_per_core;
    const uint64_t per_task = cpus_per_task();
    const uint64_t per_node = cpus_on_every_node(gpus);
    const uint64_t tasks = this->tasks(gpus);
    const uint64_t per_gpu = cpus_per_gpu();
    uint64_t cpus = 0;
    if (nodes_ == 1) {
      cpus = round_up(std::max({per_node, times(tasks, per_task), times(gpus, per_gpu)}), grain);
    } else {
      // At worst, one node has all the tasks that can move, and another all such GPUs.
      const bool tasks_are_fixed = tasks <= times(nodes_, at_least_one(job_.ntasks_per_node));
      const uint64_t fullest = tasks_are_fixed ? 0 : times(tasks - nodes_ + 1, per_task);
      const uint64_t for_gpus =
          times(gpus - std::min(gpus, times(nodes_, gpus_on_every_node(gpus))), per_gpu);
      const uint64_t moving = plus(fullest - std::min(fullest, per_node), for_gpus);
      // Each node that gets some of these may have its last core filled up.
      const bool fills_cores =
          per_task % grain == 0 && per_gpu % grain == 0 && per_node % grain == 0;
      const uint64_t filling = fills_cores || moving == 0 ? 0 : times(nodes_, grain - 1);
      cpus = moving == 0 ? times(nodes_, round_up(per_node, grain))
                         : plus(plus(times(nodes_, per_node), moving), filling) / grain * grain;
    }
    // Each core of the job may be on another socket.
    if (settings_.unit == Unit::socket)
      cpus = times(cpus / grain, std::max(node_.cpus / node_.sockets, grain));
    return cpus_available_ == 0 ? cpus : std::min(cpus, cpus_available_);
  }

  const JobSpec& job_;
  const AllocationSettings& settings_;
  const NodeShape& node_;
  uint64_t nodes_;
  /// A job on several nodes may get larger nodes together with those of this kind.
  uint64_t cpus_available_;
  bool is_whole_;
  uint64_t gpus_asked_;
  std::optional<Memory> memory_;
};

JobSize largest_on_any_kind(const JobSpec& job, const Partition& partition,
                            const AllocationSettings& settings, uint64_t nodes) {
  if (partition.shapes.empty()) return Estimate(job, partition, settings, {}, nodes).size();
  const bool needs_gpu_nodes = partition.largest_node().gpus != 0 && requests(job, "gpu");
  JobSize most{.nodes = nodes};
  for (const NodeShape& node : partition.shapes) {
    if (needs_gpu_nodes && node.gpus == 0) continue;
    const JobSize size = Estimate(job, partition, settings, node, nodes).size();
    most.cpus = std::max(most.cpus, size.cpus);
    most.gpus = std::max(most.gpus, size.gpus);
    most.memory = std::max(most.memory, size.memory);
  }
  return most;
}

/// Slurm takes no more whole nodes than it needs, but they may be the smallest ones.
uint64_t most_whole_nodes(const JobSpec& job, const Partition& partition) {
  uint64_t most = job.max_nodes.value_or(0);
  for (const NodeShape& shape : partition.shapes)
    most = std::max(most, fewest_nodes(job, {.shapes = {shape}}));
  return most;
}

}  // namespace

NodeRange allocated_nodes(const JobSpec& job, const Partition& partition) {
  const uint64_t fewest = std::max(fewest_nodes(job, partition), partition.allocation.min_nodes);
  return {fewest, std::max(fewest, most_nodes(job))};
}

JobSize largest_allocation(const JobSpec& job, const Partition& partition, uint64_t nodes) {
  return largest_on_any_kind(job, partition, partition.allocation, nodes);
}

JobSize largest_billed_allocation(const JobSpec& job, const Partition& partition) {
  AllocationSettings settings = partition.allocation;
  settings.allocates_memory = true;  // The worst case, as Slurm may bill memory in any case.
  const bool is_whole = has_whole_nodes(job, partition) || settings.unit == Unit::node;
  const NodeRange range = allocated_nodes(job, partition);
  const uint64_t spread = is_whole ? most_whole_nodes(job, partition) : range.most;
  const uint64_t nodes =
      std::max(range.fewest, std::min({spread, partition.total_nodes, partition.max_nodes}));
  JobSize size = largest_on_any_kind(job, partition, settings, nodes);
  if (const uint64_t node_memory = partition.largest_node().memory)
    size.memory = std::min<Number>(size.memory, times(nodes, node_memory));
  return size;
}

uint64_t largest_gres_count(const JobSpec& job, const Partition& partition,
                            const JobSize& allocation, std::string_view name) {
  const std::string resource(name.substr(0, name.find(':')));
  const std::string asked =
      lowercase(join(std::array{text_of(job.tres_per_node), text_of(job.tres_per_job),
                                text_of(job.tres_per_task), text_of(job.tres_per_socket)},
                     ","));
  std::vector<std::string_view> types;
  for (const GresRequest& request : gres_requests(asked)) {
    if (request.resource == resource) types.push_back(request.type);
  }
  const bool has_only_other_types = name != resource && !types.empty() && !contains(types, "") &&
                                    !contains(types, name.substr(resource.size() + 1));
  if (has_only_other_types && !has_whole_nodes(job, partition)) return 0;
  if (resource == "gpu") return allocation.gpus;
  const auto count = [&](const Text& list) { return gres_count(text_of(list), resource); };
  return std::max({count(job.tres_per_job), times(count(job.tres_per_node), allocation.nodes),
                   times(count(job.tres_per_task), job.num_tasks.value_or(allocation.cpus))});
}

}  // namespace steward
