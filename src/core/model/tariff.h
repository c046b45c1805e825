#pragma once

#include <map>

#include "core/model/cluster.h"
#include "core/model/money.h"

namespace steward {

/// What a job costs in one partition.
struct PartitionRates {
  Price price;
  std::string weights;     ///< TRESBillingWeights.
  uint64_t over_time = 0;  ///< The minutes that OverTimeLimit adds to each time limit.
};

/// All that is needed to price a job before it runs.
struct Tariff {
  /// How PriorityFlags has Slurm put the weighed amounts together.
  enum class Combine : uint8_t { sum, max_tres, max_tres_gres };

  std::string currency;
  Combine combine = Combine::sum;
  PartitionRates elsewhere;  ///< For a partition that is newer than this.
  std::map<std::string, PartitionRates, std::less<>> partitions;
  std::map<std::string, Factor, std::less<>> usage_factors;

  const PartitionRates& rates_in(std::string_view partition) const;
  /// The greatest among them.
  Factor factor_of(const Strings& qos_list) const;

  /// Whether the job has a price, but costs nothing because Slurm rounds its billing down to 0.
  bool is_rounded_to_free(const JobSpec& job, const Partition& partition,
                          const Strings& qos_list) const;
  /// The greatest billing TRES that Slurm could record for the job there.
  uint64_t greatest_billing(const JobSpec& job, const Partition& partition) const;
  /// Of one job or array task. Nullopt if it has no bound: it costs something, for unlimited time.
  std::optional<Money> greatest_cost(const JobSpec& job, const Partition& partition,
                                     const Strings& qos_list, uint64_t minutes) const;
};

/// A cost for each task of an array.
Money for_tasks(Money each, uint64_t tasks);

}  // namespace steward
