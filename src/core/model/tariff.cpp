#include "core/model/tariff.h"

#include <array>
#include <cmath>

#include "core/base/size.h"
#include "core/model/arithmetic.h"
#include "core/model/gres.h"
#include "core/model/job_allocation.h"
#include "core/model/job_size.h"

namespace steward {
namespace {

/// The most of each thing that a job could be given.
struct Allocation {
  uint64_t nodes = 0;
  uint64_t cpus = 0;
  uint64_t memory = 0;
  uint64_t gpus = 0;
};

/// Slurm takes no more whole nodes than it needs, but they may be the smallest.
uint64_t most_whole_nodes(const JobSpec& job, Partition partition) {
  uint64_t most = job.max_nodes.value_or(0);
  for (const NodeShape& shape : std::vector(partition.shapes)) {
    partition.shapes = {shape};
    most = std::max(most, fewest_nodes(job, partition));
  }
  return std::max(most, job.min_nodes.value_or(1));
}

uint64_t most_cpus(const JobSpec& job, const PartitionRates& rates, const Allocation& given) {
  const uint64_t per_gpu = gres_count(text_of(job.cpus_per_tres), "gpu");
  const uint64_t tasks_of_gpus = times(given.gpus, job.ntasks_per_tres.value_or(0));
  const uint64_t cpus =
      std::max({cpus_asked(job, given.nodes), times(tasks_of_gpus, job.cpus_per_task.value_or(1)),
                times(given.nodes, job.pn_min_cpus.value_or(1)),
                times(given.gpus, per_gpu != 0 ? per_gpu : rates.def_cpu_per_gpu)});
  const uint64_t grain = std::max<uint64_t>(rates.cpu_grain, 1);
  if (job.threads_per_core.value_or(grain) < grain || job.ntasks_per_core)
    return times(cpus, grain);
  if (job.cpus_per_task.value_or(1) % grain == 0) return times(bins_for(cpus, grain), grain);
  // Each node may have its last core filled up.
  return plus(cpus, times(given.nodes, grain - 1)) / grain * grain;
}

/// 0 if it gets all that its nodes have.
uint64_t most_memory(const JobSpec& job, const PartitionRates& rates, const Allocation& given) {
  if (const auto asked = memory_request(job)) {
    if (asked->per == Memory::Per::cpu) return times(asked->mebibytes, given.cpus);
    return times(asked->mebibytes, asked->per == Memory::Per::gpu ? given.gpus : given.nodes);
  }
  if (rates.def_mem_per_gpu != 0 && gpu_count(job, given.nodes) != 0)
    return times(rates.def_mem_per_gpu, given.gpus);
  return std::max({times(rates.def_mem_per_cpu, given.cpus),
                   times(rates.def_mem_per_node, given.nodes),
                   times(rates.def_mem_per_gpu, given.gpus)});
}

Allocation largest_allocation(const JobSpec& job, const Partition& partition,
                              const PartitionRates& rates) {
  const NodeShape node = partition.largest_node();
  const bool is_whole = has_whole_nodes(job, partition) || rates.cpu_grain == kUnlimited;
  const uint64_t fewest = allocated_nodes(job, partition).fewest;
  const uint64_t spread = is_whole ? most_whole_nodes(job, partition) : most_nodes(job);
  Allocation most{
      .nodes = std::max(fewest, std::min({spread, partition.total_nodes, partition.max_nodes}))};
  const uint64_t all_cpus = times(most.nodes, node.cpus);
  const uint64_t all_memory = times(most.nodes, node.memory);
  most.gpus = std::max(gpu_count(job, most.nodes), is_whole ? times(most.nodes, node.gpus) : 0);
  most.cpus = is_whole ? all_cpus : most_cpus(job, rates, most);
  // That also knows specialised cores, GPUs for each socket, and binding to GPUs.
  const JobSize size = steward::largest_allocation(job, partition, most.nodes);
  most.cpus = std::max(most.cpus, size.cpus);
  most.gpus = std::max(most.gpus, size.gpus);
  most.memory = most_memory(job, rates, most);
  if (most.memory == 0) most.memory = all_memory;
  if (rates.max_mem_per_cpu != 0 && bins_for(most.memory, rates.max_mem_per_cpu) > most.cpus) {
    // Slurm adds CPUs to each task until the memory is within MaxMemPerCPU.
    JobSpec grown = job;
    grown.min_cpus =
        plus(bins_for(most.memory, rates.max_mem_per_cpu), job.num_tasks.value_or(most.nodes) - 1);
    most.cpus = most_cpus(grown, rates, most);
  }
  if (node.cpus != 0) most.cpus = std::min(most.cpus, all_cpus);
  if (node.memory != 0) most.memory = std::min(most.memory, all_memory);
  return most;
}

/// `2`, or `0.25G` for each GiB of what Slurm counts in MiB.
double weight_of(const std::string& text, bool counts_mebibytes) {
  char* suffix = nullptr;
  const double weight = std::strtod(text.c_str(), &suffix);
  const int power = power_of_unit(*suffix).value_or(0);
  return power == 0 ? weight : std::ldexp(weight, -10 * (power - (counts_mebibytes ? 2 : 0)));
}

/// `name` is `gpu` or `gpu:a100`. A job that names no type may be given any.
uint64_t gres_amount(const JobSpec& job, const Allocation& given, std::string_view name) {
  const std::string resource(name.substr(0, name.find(':')));
  const std::string asked =
      lowercase(join(std::array{text_of(job.tres_per_node), text_of(job.tres_per_job),
                                text_of(job.tres_per_task), text_of(job.tres_per_socket)},
                     ","));
  const auto names_a_type = [&](std::string_view item) {
    const size_t at = item.find(resource + ':');
    return at != std::string_view::npos &&
           !parse_number(item.substr(at + resource.size() + 1)).has_value();
  };
  if (name != resource && job.shared != 0U && asked.find(name) == std::string::npos &&
      std::ranges::any_of(split(asked, ","), names_a_type))
    return 0;
  if (resource == "gpu") return given.gpus;
  const auto count = [&](const Text& list) { return gres_count(text_of(list), resource); };
  return std::max({count(job.tres_per_job), times(count(job.tres_per_node), given.nodes),
                   times(count(job.tres_per_task), job.num_tasks.value_or(given.cpus))});
}

uint64_t license_amount(const JobSpec& job, std::string_view name) {
  uint64_t amount = 0;
  for (const std::string_view item : split(text_of(job.licenses), ",;|")) {
    const size_t end = std::min(item.find_first_of(":="), item.size());
    if (lowercase(item.substr(0, end)) != name) continue;
    amount = plus(amount, parse_number(item.substr(std::min(end + 1, item.size()))).value_or(1));
  }
  return amount;
}

double exact_billing(const JobSpec& job, const Partition& partition, const PartitionRates& rates,
                     Tariff::Combine combine) {
  using Combine = Tariff::Combine;
  const Allocation given = largest_allocation(job, partition, rates);
  if (rates.weights.empty()) return static_cast<double>(given.cpus);

  const std::map<std::string_view, uint64_t> of_nodes{
      {"cpu", given.cpus}, {"mem", given.memory}, {"node", given.nodes}};
  double sum = 0;
  double largest = 0;
  const auto add = [&](double amount, bool competes) {
    largest = std::max(largest, competes ? amount : 0);
    sum += competes ? 0 : amount;
  };
  std::map<std::string_view, double> dearest_types;
  const std::string weights = lowercase(rates.weights);
  for (const std::string_view item : split(weights, ",\" ")) {
    const std::string_view tres = item.substr(0, item.find('='));
    const std::string_view name = tres.substr(tres.find('/') + 1);
    const auto weighed = [&](uint64_t amount) {
      const std::string weight(item.substr(item.find('=') + 1));
      return static_cast<double>(amount) * weight_of(weight, tres == "mem");
    };
    if (of_nodes.contains(tres)) {
      add(weighed(of_nodes.at(tres)), combine != Combine::sum);
    } else if (tres.starts_with("license/")) {
      add(weighed(license_amount(job, name)), false);
    } else if (tres.starts_with("gres/")) {
      // All types of a resource share a place, apart from the resource as a whole.
      double& dearest = dearest_types[name.substr(0, std::min(name.find(':'), name.size()) + 1)];
      dearest = std::max(dearest, weighed(gres_amount(job, given, name)));
    }
  }
  for (const auto& [resource, amount] : dearest_types) add(amount, combine == Combine::max_tres);
  return sum + largest;
}

}  // namespace

const PartitionRates& Tariff::rates_in(std::string_view partition) const {
  const auto found = partitions.find(partition);
  return found == partitions.end() ? elsewhere : found->second;
}

Factor Tariff::factor_of(const Strings& qos_list) const {
  Factor greatest = qos_list.empty() ? kNeutralFactor : Factor();
  for (const std::string& qos : qos_list) {
    const auto found = usage_factors.find(qos);
    greatest = std::max(greatest, found == usage_factors.end() ? kNeutralFactor : found->second);
  }
  return greatest;
}

uint64_t Tariff::greatest_billing(const JobSpec& job, const Partition& partition) const {
  const double exact = exact_billing(job, partition, rates_in(partition.name), combine);
  // Slurm truncates too, but may have added in another order.
  return static_cast<uint64_t>(std::clamp(exact + 1e-9, 0.0, 0x1p62));
}

bool Tariff::is_rounded_to_free(const JobSpec& job, const Partition& partition,
                                const Strings& qos_list) const {
  const PartitionRates& rates = rates_in(partition.name);
  return rates.price > Price() && factor_of(qos_list) > Factor() &&
         greatest_billing(job, partition) == 0 && exact_billing(job, partition, rates, combine) > 0;
}

std::optional<Money> Tariff::greatest_cost(const JobSpec& job, const Partition& partition,
                                           const Strings& qos_list, uint64_t minutes) const {
  const PartitionRates& rates = rates_in(partition.name);
  const Money cost =
      cost_of(greatest_billing(job, partition), times(plus(minutes, rates.over_time), 60),
              factor_of(qos_list), rates.price);
  return minutes == kUnlimited && cost != Money() ? std::nullopt : std::optional(cost);
}

Money for_tasks(Money each, uint64_t tasks) {
  return {static_cast<int64_t>(
      std::min<uint64_t>(times(static_cast<uint64_t>(each.units), tasks), Money::kMostUnits))};
}

}  // namespace steward
