#include <array>

#include "server/metrics/exposition.h"

namespace steward::metrics {
namespace {

struct Part {
  std::string_view ending;
  uint64_t (*of)(const Utilization&);
};
constexpr std::array<Part, 4> kParts{
    {{"alloc", [](const Utilization& all) { return all.allocated; }},
     {"idle", [](const Utilization& all) { return all.idle; }},
     {"other", [](const Utilization& all) { return all.other; }},
     {"total", [](const Utilization& all) { return all.total(); }}}};

constexpr std::array<std::string_view, 10> kNodeStates{"alloc", "comp", "down",  "drain", "err",
                                                       "fail",  "idle", "maint", "mix",   "resv"};

/// The exporter ignores a state that it does not know. Here each node is counted exactly once.
std::string_view state_of(const NodeRecord& node) {
  using enum NodeClass;
  if (node.state.starts_with("fail") && node.kind != rebooting) return "fail";
  switch (node.kind) {
    case allocated:
      if (node.state == "completing") return "comp";
      return node.allocated_cpus < node.usable_cpus ? "mix" : "alloc";
    case idle: return "idle";
    case reserved: return "resv";
    case maintenance: return "maint";
    case draining:
    case drained:
    case rebooting: return "drain";
    default: return "down";
  }
}

void add_exporter_nodes(const NodeSummary& summary, Exposition& out) {
  const auto by_node = [&](std::string name, std::string_view help, const auto& measure) {
    out.begin(std::move(name), help);
    for (const NodeRecord& node : summary.nodes)
      out.add({{"node", node.name}, {"status", node.state}}, measure(node));
  };
  for (const Part& part : kParts) {
    const std::string_view ending = part.ending;
    out.single(fmt::format("slurm_cpus_{}", ending), "CPUs in the cluster", part.of(summary.cpus));
    if (ending != "other")
      out.single(fmt::format("slurm_gpus_{}", ending), "GPUs in the cluster",
                 part.of(summary.gpus));
    by_node(fmt::format("slurm_node_cpu_{}", ending), "CPUs of the node",
            [&](const NodeRecord& node) { return part.of(cpus_of(node)); });
    out.by("partition",
           fmt::format("slurm_partition_cpus_{}", ending == "alloc" ? "allocated" : ending),
           "CPUs of the partition", summary.cpus_by_partition, part.of);
  }
  if (summary.gpus.total() > 0) {
    out.single(
        "slurm_gpus_utilization", "Fraction of GPUs that are allocated",
        static_cast<double>(summary.gpus.allocated) / static_cast<double>(summary.gpus.total()));
  }
  by_node("slurm_node_mem_alloc", "Allocated MiB",
          [](const NodeRecord& node) { return node.allocated_memory; });
  by_node("slurm_node_mem_total", "Configured MiB",
          [](const NodeRecord& node) { return node.memory; });
  for (const std::string_view state : kNodeStates)
    out.single(fmt::format("slurm_nodes_{}", state), "Nodes in this state",
               std::ranges::count(summary.nodes, state, state_of));
}

void add_exporter_jobs(const QueueSummary& queue, Exposition& out) {
  for (const char* state :
       {"PENDING", "RUNNING", "SUSPENDED", "CANCELLED", "COMPLETING", "COMPLETED", "CONFIGURING",
        "FAILED", "TIMEOUT", "PREEMPTED", "NODE_FAIL"}) {
    out.single("slurm_queue_" + lowercase(state), "Jobs that the controller has in this state",
               queue.by_state.contains(state) ? queue.by_state.at(state) : 0);
  }
  out.single("slurm_queue_pending_dependency", "Pending jobs with a dependency", queue.dependent);
  out.by("partition", "slurm_partition_jobs_pending", "Pending jobs", queue.by_partition,
         [](const QueueSummary::Partition& each) { return each.jobs.pending(); });
  for (const auto& [label, counts] :
       {std::pair("account", &queue.by_account), {"user", &queue.by_user}}) {
    out.by(label, fmt::format("slurm_{}_jobs_pending", label), "Pending jobs", *counts,
           &JobCounts::pending);
    out.by(label, fmt::format("slurm_{}_jobs_running", label), "Running jobs", *counts,
           &JobCounts::running);
    out.by(label, fmt::format("slurm_{}_jobs_suspended", label), "Suspended jobs", *counts,
           &JobCounts::suspended);
    out.by(label, fmt::format("slurm_{}_cpus_running", label), "CPUs of running jobs", *counts,
           &JobCounts::cpus);
  }
}

void add_scheduler(const SchedulerStatistics& stats, Exposition& out) {
  const auto add = [&](std::string_view name, std::string_view help, uint64_t value) {
    out.single(fmt::format("slurm_scheduler_{}", name), help, value);
  };
  add("threads", "Server threads", stats.threads);
  add("queue_size", "Messages waiting to go to nodes", stats.agent_queue);
  add("dbd_queue_size", "Messages waiting to go to slurmdbd", stats.slurmdbd_queue);
  add("last_cycle", "Microseconds of the last cycle", stats.last_cycle);
  add("mean_cycle", "Mean microseconds of a cycle", stats.mean_cycle);
  add("cycle_per_minute", "Scheduling cycles a minute", stats.cycles_per_minute);
  add("backfill_last_cycle", "Microseconds of the last backfill cycle", stats.backfill_last_cycle);
  add("backfill_mean_cycle", "Mean microseconds of a backfill cycle", stats.backfill_mean_cycle);
  add("backfill_depth_mean", "Jobs looked at in a cycle", stats.backfill_mean_depth);
  add("backfilled_jobs_since_start_total", "Jobs backfilled since the controller started",
      stats.backfilled_since_start);
  add("backfilled_jobs_since_cycle_total", "Jobs backfilled since the statistics were reset",
      stats.backfilled);
  add("backfilled_heterogeneous_total", "Components of heterogeneous jobs that were backfilled",
      stats.backfilled_components);
}

}  // namespace

void add_exporter_series(const Snapshot& snapshot, Exposition& out) {
  if (const auto* summary = snapshot.nodes.fresh()) add_exporter_nodes(*summary, out);
  if (const auto* queue = snapshot.jobs.fresh()) add_exporter_jobs(*queue, out);
  if (const auto* stats = snapshot.scheduler.fresh()) add_scheduler(*stats, out);
  if (const auto* associations = snapshot.associations.fresh()) {
    out.by("account", "slurm_account_fairshare",
           "From 0 to 1; 0.5 if the account has used exactly its share",
           associations->fair_share_by_account, std::identity());
  }
}

}  // namespace steward::metrics
