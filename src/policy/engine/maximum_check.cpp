#include "policy/engine/maximum_check.h"

#include <algorithm>

#include "core/model/arithmetic.h"

namespace steward::policy {
namespace {

/// The most that the component could get in any partition that the limit covers.
double most_of(const Quantity& quantity, const Scope& scope, const Job& component) {
  double most = 0;
  for (const Partition* partition : component.partitions()) {
    if (!scope.covers(component, *partition)) continue;
    const uint64_t nodes = allocated_nodes(component.spec(), *partition).most;
    most = std::max(
        most, quantity.of(largest_allocation(component.spec(), *partition, nodes)).value_or(0));
  }
  return most;
}

}  // namespace

MaximumCheck::MaximumCheck(std::span<const Amount> amounts, const Scope& scope, const Job& job,
                           const Partition& partition)
    : job_(job), partition_(partition), nodes_(allocated_nodes(job.spec(), partition)) {
  const std::vector<Job> others = job.other_components();
  for (const Amount& amount : amounts) {
    const std::optional<double> most = amount.largest_in(partition);
    if (!most) continue;
    Bound& bound = bounds_.emplace_back(Bound{&amount.quantity(), *most, 0});
    for (const Job& other : others) {
      if (amount.quantity().adds_up())
        bound.used_by_others += most_of(amount.quantity(), scope, other);
    }
  }
}

JobSize MaximumCheck::on(uint64_t nodes) const {
  return largest_allocation(job_.spec(), partition_, nodes);
}

bool MaximumCheck::fits_on(uint64_t nodes) const {
  const JobSize size = on(nodes);
  return std::ranges::all_of(bounds_, [&](const Bound& bound) {
    return bound.quantity->of(size).value_or(0) + bound.used_by_others <= bound.most;
  });
}

Number MaximumCheck::most_nodes_within() const {
  // One more, as a name in a list of nodes may stand for several.
  uint64_t too_many = plus(nodes_.most, job_.spec().req_nodes ? 1 : 0);
  uint64_t enough = nodes_.fewest;
  if (too_many == enough || fits_on(too_many) || !fits_on(enough)) return std::nullopt;
  // A component must leave room for the next one. In an update, Slurm would read a range as a
  // request for more nodes.
  if (job_.is_component() || job_.is_update()) return enough;
  while (too_many - enough > 1) {
    const uint64_t middle = enough + (too_many - enough) / 2;
    (fits_on(middle) ? enough : too_many) = middle;
  }
  return enough;
}

std::string MaximumCheck::cause_of(const Bound& bound, const JobSize& size) const {
  const Quantity& quantity = *bound.quantity;
  const JobSpec& job = job_.spec();
  if (bound.used_by_others > 0) return " with its other components";
  if (!quantity.is_of_nodes) return "";
  if (quantity.unit == Quantity::Unit::mebibytes && !memory_request(job))
    return " by Slurm's default";
  if (has_whole_nodes(job, partition_)) return " as it takes whole nodes";
  if (quantity.of(size) <= measure(quantity, job_, partition_, RangeEnd::largest)) return "";
  return size.nodes > nodes_.fewest ? fmt::format(" on {} nodes", size.nodes)
                                    : " as Slurm would allocate it";
}

std::vector<MaximumCheck::Excess> MaximumCheck::excesses() const {
  std::vector<Excess> found;
  if (bounds_.empty()) return found;
  const JobSize packed = on(nodes_.fewest);
  const JobSize spread = nodes_.most == nodes_.fewest ? packed : on(nodes_.most);
  const auto asked_with = [&](RangeEnd end) {
    return requested_size(job_.spec(), partition_, job_.time_limit(partition_), end);
  };
  // The request counts too: in a ratio, what Slurm adds may also make the result smaller.
  const JobSize asked = asked_with(RangeEnd::largest);
  const JobSize least_asked =
      job_.spec().max_nodes || job_.spec().tres_per_socket ? asked_with(RangeEnd::smallest) : asked;
  for (const Bound& bound : bounds_) {
    require_shapes(*bound.quantity, partition_);
    const auto in = [&](const JobSize& size) {
      return bound.quantity->of(size).value_or(0) + bound.used_by_others;
    };
    const double certain = std::max({in(asked), in(least_asked), in(packed)});
    const double worst = std::max(certain, in(spread));
    if (worst <= bound.most) continue;
    const bool is_from_spreading = certain <= bound.most;
    const bool shows_worst = is_from_spreading || job_.spec().max_nodes;
    found.push_back({bound.quantity, bound.most, shows_worst ? worst : certain, worst,
                     cause_of(bound, shows_worst ? spread : packed), is_from_spreading});
  }
  return found;
}

}  // namespace steward::policy
