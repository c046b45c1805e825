#pragma once

#include <map>

#include "core/model/cluster.h"
#include "core/model/prices.h"

namespace steward {

/// What a job costs in one partition.
struct PartitionRates {
  Price price;
  std::string weights;     ///< TRESBillingWeights.
  uint64_t over_time = 0;  ///< The minutes that OverTimeLimit adds to each time limit.
  /// Those that a job may get, if a price depends on them. A GPU without a type has an empty name.
  Strings gpu_types;
};

/// All that is needed to price a job before it runs.
struct Tariff {
  /// How Slurm combines the weighted amounts, as set by PriorityFlags.
  enum class Combine : uint8_t { sum, max_tres, max_tres_gres };

  /// Whom a job runs for.
  struct Association {
    Strings qos_list;
    Strings accounts;  ///< The job's account, and then those above it.
  };

  struct Amounts {
    double cpus = 0;
    double mebibytes = 0;
    double nodes = 0;
    double gpus = 0;
    Strings gpu_types;
  };

  std::string currency;
  Combine combine = Combine::sum;
  PartitionRates elsewhere;  ///< For a partition that was created later.
  std::map<std::string, PartitionRates, std::less<>> partitions;
  std::map<std::string, Factor, std::less<>> usage_factors;
  PriceList special_prices;  ///< By account, QOS or GPU type. They replace a partition's price.
  UnixTime priced_at = 0;    ///< The time from which on those count.

  const PartitionRates& rates_in(std::string_view partition) const;
  /// The highest usage factor of these QOS.
  Factor factor_of(const Strings& qos_list) const;
  /// The highest price at which the job could start in that partition.
  Price greatest_price(const JobSpec& job, const Partition& partition,
                       const Association& association) const;

  /// Whether the job has a price, but costs nothing because Slurm rounds its billing down to 0.
  bool is_rounded_to_free(const JobSpec& job, const Partition& partition,
                          const Association& association) const;
  /// The greatest billing TRES that Slurm could record for the job there.
  uint64_t greatest_billing(const JobSpec& job, const Partition& partition) const;
  /// The billing for amounts that need not be whole, before Slurm would round it.
  double billing_of(const Amounts& amounts, std::string_view partition) const;
  /// The cost of one job or array task. Nullopt if it is not free and has unlimited time.
  std::optional<Money> greatest_cost(const JobSpec& job, const Partition& partition,
                                     const Association& association, uint64_t minutes) const;
};

/// The cost of an array whose tasks each cost `each`.
Money for_tasks(Money each, uint64_t tasks);

}  // namespace steward
