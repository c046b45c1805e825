#include "core/model/tariff.h"

#include <cmath>

#include "core/base/size.h"
#include "core/model/arithmetic.h"
#include "core/model/job_size.h"

namespace steward {
namespace {

/// Parses a weight such as `2` or `0.25G`. The second is per GiB, although Slurm counts in MiB.
double weight_of(const std::string& text, bool counts_mebibytes) {
  char* suffix = nullptr;
  const double weight = std::strtod(text.c_str(), &suffix);
  const int power = power_of_unit(*suffix).value_or(0);
  return power == 0 ? weight : std::ldexp(weight, -10 * (power - (counts_mebibytes ? 2 : 0)));
}

/// `amount_of` takes a name such as `cpu` or `gres/gpu:a100`, in lower case.
template <class Amount>
double weighted_sum(const PartitionRates& rates, Tariff::Combine combine, const Amount& amount_of) {
  using Combine = Tariff::Combine;
  if (rates.weights.empty()) return amount_of("cpu");
  double sum = 0;
  double largest = 0;
  const auto add = [&](double amount, bool competes) {
    largest = std::max(largest, competes ? amount : 0);
    sum += competes ? 0 : amount;
  };
  std::map<std::string_view, double> highest_by_resource;
  const std::string weights = lowercase(rates.weights);
  for (const std::string_view item : split(weights, ",\" ")) {
    const std::string_view tres = item.substr(0, item.find('='));
    const std::string_view name = tres.substr(tres.find('/') + 1);
    const double weighed =
        amount_of(tres) * weight_of(std::string(item.substr(item.find('=') + 1)), tres == "mem");
    if (tres.starts_with("gres/")) {
      // Only the most expensive type of a resource counts. Its untyped weight counts as well.
      double& highest =
          highest_by_resource[name.substr(0, std::min(name.find(':'), name.size()) + 1)];
      highest = std::max(highest, weighed);
    } else {
      add(weighed, combine != Combine::sum && !tres.starts_with("license/"));
    }
  }
  for (const auto& [resource, amount] : highest_by_resource)
    add(amount, combine == Combine::max_tres);
  return sum + largest;
}

double exact_billing(const JobSpec& job, const Partition& partition, const PartitionRates& rates,
                     Tariff::Combine combine) {
  const JobSize given = largest_billed_allocation(job, partition);
  const auto count_of = [&](std::string_view tres) -> uint64_t {
    const std::string_view name = tres.substr(tres.find('/') + 1);
    if (tres == "cpu") return given.cpus;
    if (tres == "mem") return given.memory.value_or(0);
    if (tres == "node") return given.nodes;
    if (tres.starts_with("license/")) return license_count(job, name);
    return tres.starts_with("gres/") ? largest_gres_count(job, partition, given, name) : 0;
  };
  return weighted_sum(rates, combine,
                      [&](std::string_view tres) { return static_cast<double>(count_of(tres)); });
}

/// Never empty: a job without GPUs has the type with no name.
Strings possible_gpu_types(const JobSpec& job, const Partition& partition, Strings types) {
  if (!types.empty()) {
    const JobSize given = largest_billed_allocation(job, partition);
    std::erase_if(types, [&](const std::string& type) {
      return largest_gres_count(job, partition, given, "gpu:" + type) == 0;
    });
  }
  return types.empty() ? Strings(1) : types;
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

double Tariff::billing_of(const Amounts& amounts, std::string_view partition) const {
  return weighted_sum(rates_in(partition), combine, [&](std::string_view tres) -> double {
    if (tres == "cpu") return amounts.cpus;
    if (tres == "mem") return amounts.mebibytes;
    if (tres == "node") return amounts.nodes;
    const auto is_this_type = [&](const std::string& type) {
      return tres == "gres/gpu:" + lowercase(type);
    };
    return tres == "gres/gpu" || std::ranges::any_of(amounts.gpu_types, is_this_type) ? amounts.gpus
                                                                                      : 0;
  });
}

Price Tariff::greatest_price(const JobSpec& job, const Partition& partition,
                             const Association& association) const {
  const PartitionRates& rates = rates_in(partition.name);
  if (special_prices.lines.empty()) return rates.price;
  Price highest;
  for (const std::string& type : possible_gpu_types(job, partition, rates.gpu_types)) {
    for (const std::string& qos : association.qos_list.empty() ? Strings(1) : association.qos_list)
      highest = std::max(highest, special_prices.highest_from(
                                      {partition.name, lowercase(qos), association.accounts, type},
                                      priced_at, rates.price));
  }
  return highest;
}

bool Tariff::is_rounded_to_free(const JobSpec& job, const Partition& partition,
                                const Association& association) const {
  return greatest_price(job, partition, association) > Price() &&
         factor_of(association.qos_list) > Factor() && greatest_billing(job, partition) == 0 &&
         exact_billing(job, partition, rates_in(partition.name), combine) > 0;
}

std::optional<Money> Tariff::greatest_cost(const JobSpec& job, const Partition& partition,
                                           const Association& association, uint64_t minutes) const {
  const uint64_t seconds = times(plus(minutes, rates_in(partition.name).over_time), 60);
  const Money cost =
      cost_of(greatest_billing(job, partition), seconds, factor_of(association.qos_list),
              greatest_price(job, partition, association));
  return minutes == kUnlimited && cost != Money() ? std::nullopt : std::optional(cost);
}

Money for_tasks(Money each, uint64_t tasks) {
  return {static_cast<int64_t>(
      std::min<uint64_t>(times(static_cast<uint64_t>(each.units), tasks), Money::kMaxUnits))};
}

}  // namespace steward
