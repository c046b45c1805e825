#include <map>

#include "commands/torque/command.h"
#include "slurm/api/installation.h"
#include "slurm/client/inventory.h"
#include "slurm/client/records.h"

namespace steward::torque {
namespace {

struct Count {
  uint64_t count = 0;
  uint64_t size = 0;

  void add(uint64_t more, uint64_t each) {
    count += more;
    size += more * each;
  }
};

/// Nodes with their cores, and jobs with their nodes.
struct Totals {
  Count all, down, online, free, busy, waiting;

  void add(const NodeRecord& node) {
    if (node.kind == NodeClass::future) return;
    const auto cores_of = [&](uint64_t cpus) {
      return (cpus + node.cpus_per_core() - 1) / node.cpus_per_core();
    };
    const uint64_t cores = cores_of(node.usable_cpus);
    all.add(1, cores);
    (node.is_in_service() ? online : down).add(1, cores);
    if (node.kind == NodeClass::idle) free.add(1, cores);
    if (node.kind == NodeClass::allocated) busy.add(1, cores_of(node.allocated_cpus));
  }
};

void print_total(std::string_view what, Count pair) {
  cli::print(fmt::format("{:41}{:4}  {:5}\n", fmt::format("Total number of {}:", what), pair.count,
                         pair.size));
}

int nodes(const Arguments& arguments) {
  if (!arguments.operands.empty()) throw UsageError("this command takes no arguments");
  slurm::start_client();
  const Inventory inventory = slurm::load_inventory();
  Totals cluster;
  Count running;
  std::map<std::string, Totals> queues;
  for (const NodeRecord& node : inventory.nodes) {
    cluster.add(node);
    running.size += node.allocated_cpus == 0 ? 0 : 1;
    for (const std::string& partition : node.partitions) queues[partition].add(node);
  }
  slurm::for_each_job({}, [&](const JobRecord& job) {
    running.count += job.phase == JobRecord::Phase::running ? 1 : 0;
    if (job.phase != JobRecord::Phase::waiting) return;
    cluster.waiting.add(job.count(), job.node_count);
    for (const std::string_view partition : split(job.partition, ","))
      queues[std::string(partition)].waiting.add(job.count(), job.node_count);
  });

  print_total("nodes/cores in cluster", cluster.all);
  print_total("nodes/cores DOWN", cluster.down);
  print_total("nodes/cores ONLINE", cluster.online);
  print_total("nodes/cores FREE", cluster.free);
  print_total("nodes/cores BUSY", cluster.busy);
  print_total("jobs/@nodes RUNNING", running);
  print_total("jobs/@nodes WAITING", cluster.waiting);
  cli::print("\n");
  size_t width = 8;
  for (const PartitionRecord& each : inventory.partitions)
    width = std::max(width, each.name.size());
  for (const PartitionRecord& partition : inventory.partitions) {
    const Totals& queue = queues[partition.name];
    cli::print(fmt::format(
        "{:>{}}: {:3} total,  {:3} down,  {:3} busy,  {:3} free,  {:4}/{:<4} pend jobs/nodes\n",
        partition.name, width, queue.all.count, queue.down.count, queue.busy.count,
        queue.free.count, queue.waiting.count, queue.waiting.size));
  }
  return 0;
}

}  // namespace

extern const Command kNodes{.program = {"nodes", "nodes"},
                            .about = "Counts nodes, cores and jobs, in total and for each queue.",
                            .run = nodes};

}  // namespace steward::torque
