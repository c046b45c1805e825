#pragma once

#include "policy/engine/scope.h"

namespace steward::policy {

/// Checks the `max` of a limit against what Slurm may allocate to a job in one partition. The other
/// components of a heterogeneous job count too, if the limit covers them.
class MaximumCheck {
 public:
  struct Excess {
    const Quantity* quantity;
    double bound;
    double shown;  ///< The amount that the message to the user shows.
    double worst;
    std::string cause;  ///< Why the amount is more than the job asks for; may be empty.
    bool is_from_spreading;
  };

  MaximumCheck(std::span<const Amount> amounts, const Scope& scope, const Job& job,
               const Partition& partition);

  std::vector<Excess> excesses() const;

  /// The most nodes on which the job stays within every amount. Nullopt if it needs no such
  /// maximum, or none would help.
  Number most_nodes_within() const;

 private:
  struct Bound {
    const Quantity* quantity;
    double most;
    double used_by_others;
  };

  JobSize on(uint64_t nodes) const;
  bool fits_on(uint64_t nodes) const;
  std::string cause_of(const Bound& bound, const JobSize& size) const;

  const Job& job_;
  const Partition& partition_;
  NodeRange nodes_;
  std::vector<Bound> bounds_;
};

}  // namespace steward::policy
