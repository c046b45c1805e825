#pragma once

#include "core/config/yaml.h"
#include "core/model/job_quantities.h"
#include "policy/engine/job.h"

namespace steward::policy {

/// Throws NotYetKnown unless the sizes of the partition's nodes are known.
void require_shapes(const Partition& partition);

/// An amount of some quantity in steward.yaml: a constant, or a share of what a node has.
class Amount {
 public:
  Amount(const Quantity& quantity, const Yaml& value);
  /// Reads `quantity: amount` lines.
  static std::vector<Amount> read_all(const Yaml& mapping);

  const Quantity& quantity() const { return *quantity_; }
  bool is_share() const { return is_share_; }

  /// Where nodes differ, these use the node that gives the most or the least. Nullopt if no node
  /// has this quantity. They throw NotYetKnown.
  std::optional<double> largest_in(const Partition& partition) const;
  std::optional<double> smallest_in(const Partition& partition) const;

 private:
  template <class Pick>
  std::optional<double> in(const Partition& partition, const Pick& pick) const;

  const Quantity* quantity_;
  double value_ = 0;
  bool is_share_ = false;
};

const Quantity* find_quantity(std::string_view name);
std::vector<std::string_view> quantity_names();

/// Throws NotYetKnown if this quantity depends on the nodes, and they are not known.
void require_shapes(const Quantity& quantity, const Partition& partition);

/// How much of a quantity the job has in a partition. Throws NotYetKnown.
std::optional<double> measure(const Quantity& quantity, const Job& job, const Partition& partition,
                              RangeEnd end);

}  // namespace steward::policy
