#include "policy/engine/amount.h"

namespace steward::policy {
namespace {

double constant(const Quantity& quantity, const Yaml& value) {
  if (value.text() == "0") return 0;
  switch (quantity.unit) {
    case Quantity::Unit::minutes: return static_cast<double>(value.job_minutes());
    case Quantity::Unit::mebibytes: return static_cast<double>(value.size_or(0)) / (1U << 20);
    case Quantity::Unit::count: break;
  }
  return static_cast<double>(value.number(0, 1'000'000'000));
}

}  // namespace

void require_shapes(const Partition& partition) {
  if (!partition.are_shapes_known) throw NotYetKnown("the sizes of the nodes");
}

Amount::Amount(const Quantity& quantity, const Yaml& value) : quantity_(&quantity) {
  const std::string text = value.text();
  is_share_ = text == "node" || text.ends_with('%');
  if (!is_share_) {
    value_ = constant(quantity, value);
    return;
  }
  if (!quantity.is_of_nodes) value.fail("'{}' cannot be a share of a node", quantity.name);
  const auto percent = text == "node" ? 100 : parse_number(trim(text.substr(0, text.size() - 1)));
  if (!percent || *percent > 1'000'000)
    value.fail("{} is not a share of a node, such as 50%", excerpt(text));
  value_ = static_cast<double>(*percent);
}

std::vector<Amount> Amount::read_all(const Yaml& mapping) {
  mapping.allow_only(quantity_names());
  std::vector<Amount> amounts;
  for (const Yaml& entry : mapping.entries())
    amounts.emplace_back(*find_quantity(entry.key()), entry);
  return amounts;
}

template <class Pick>
std::optional<double> Amount::in(const Partition& partition, const Pick& pick) const {
  if (!is_share_) return value_;
  require_shapes(partition);
  std::optional<double> picked;
  for (const NodeShape& shape : partition.shapes) {
    const auto whole =
        quantity_->of({.nodes = 1, .cpus = shape.cpus, .gpus = shape.gpus, .memory = shape.memory});
    if (!whole) continue;
    const double share = value_ == 100 ? *whole : *whole * value_ / 100;
    picked = pick(picked.value_or(share), share);
  }
  return picked;
}

std::optional<double> Amount::largest_in(const Partition& partition) const {
  return in(partition, [](double a, double b) { return std::max(a, b); });
}

std::optional<double> Amount::smallest_in(const Partition& partition) const {
  return in(partition, [](double a, double b) { return std::min(a, b); });
}

const Quantity* find_quantity(std::string_view name) {
  const auto found = std::ranges::find(quantities(), name, &Quantity::name);
  return found == quantities().end() ? nullptr : &*found;
}

std::vector<std::string_view> quantity_names() {
  std::vector<std::string_view> names;
  for (const Quantity& quantity : quantities()) names.push_back(quantity.name);
  return names;
}

void require_shapes(const Quantity& quantity, const Partition& partition) {
  if (quantity.is_of_nodes || quantity.name == "nodes") require_shapes(partition);
}

std::optional<double> measure(const Quantity& quantity, const Job& job, const Partition& partition,
                              RangeEnd end) {
  require_shapes(quantity, partition);
  return quantity.of(requested_size(job.spec(), partition, job.time_limit(partition), end));
}

}  // namespace steward::policy
