// Shows the submitter their job as the rules see it: the fields that are set, its partitions, and
// the names of the unset fields.
#include "policy/engine/rule.h"

namespace steward::policy {
namespace {

std::string describe(const Memory& memory) {
  constexpr std::array<std::string_view, 3> kPer{"node", "CPU", "GPU"};
  return fmt::format("{} MiB per {}", memory.mebibytes, kPer[static_cast<size_t>(memory.per)]);
}

std::string describe(const Job& job, const Partition& partition) {
  const uint64_t nodes = fewest_nodes(job.spec(), partition);
  const auto memory = memory_request(job.spec());
  return fmt::format("nodes={} cpus={} gpus={} minutes={} memory={}", nodes,
                     cpu_count(job.spec(), partition), gpu_count(job.spec(), nodes),
                     to_string(job.time_limit(partition)), memory ? describe(*memory) : "default");
}

std::string describe(const Partition& partition) {
  const NodeShape node = partition.largest_node();
  return fmt::format(
      "default={} takes_jobs={} exclusive={} nodes={} cpus={} max_nodes={} default_time={} "
      "max_time={} "
      "node_cpus={} node_memory={} node_gpus={}",
      partition.is_default, partition.takes_jobs, partition.exclusive, partition.total_nodes,
      partition.total_cpus, to_string(partition.max_nodes),
      partition.default_time ? to_string(*partition.default_time) : "unset",
      to_string(partition.max_time), node.cpus, node.memory, node.gpus);
}

class JobInfo final : public Rule {
 public:
  JobInfo(const Yaml& /*settings*/, ConfigFiles& /*files*/) {}

  void amend(Draft& job) const override {
    if (job.is_update()) return;
    job.tell_user(fmt::format("kind = {}", name_of(job.kind())));
    if (const Number tasks = array_size(job.spec()))
      job.tell_user(fmt::format("array tasks = {}", *tasks));
    std::vector<std::string_view> unset;
    for (const Field& field : job_fields()) {
      if (field.is_set(job.spec())) {
        job.tell_user(
            fmt::format("{} = {}", field.name, printable(to_string(field.get(job.spec())))));
      } else {
        unset.push_back(field.name);
      }
    }
    for (const Partition& partition : job.context().cluster->partitions) {
      const bool is_jobs = contains(job.partitions(), &partition);
      if (is_jobs || partition.is_public)
        job.tell_user(fmt::format("partition {}: {}", partition.name, describe(partition)));
      if (is_jobs)
        job.tell_user(fmt::format("this job in {}: {}", partition.name, describe(job, partition)));
    }
    job.tell_user("unset: " + join(unset, ", "));
  }
};

}  // namespace

extern const RuleType kJobInfo{
    .name = "job_info", .keys = "", .make = make_rule<JobInfo>, .only_amends = true};

}  // namespace steward::policy
