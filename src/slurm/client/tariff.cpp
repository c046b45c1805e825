#include "slurm/client/tariff.h"

#include <span>

#include "slurm/api/calls.h"

namespace steward::slurm {
namespace {

/// An unlimited OverTimeLimit counts as 0, because only the job's time limit can then be priced.
uint64_t over_time_of(const partition_info_t& info, const slurm_conf_t& conf) {
  const uint64_t minutes =
      to_number(info.over_time_limit).value_or(to_number(conf.over_time_limit).value_or(0));
  return minutes == kUnlimited ? 0 : minutes;
}

}  // namespace

Tariff load_tariff() {
  const auto conf = fetch_configuration();
  Tariff tariff;
  if ((conf->priority_flags & PRIORITY_FLAGS_MAX_TRES) != 0)
    tariff.combine = Tariff::Combine::max_tres;
  if ((conf->priority_flags & kMaxTresGres) != 0) tariff.combine = Tariff::Combine::max_tres_gres;

  const auto partitions = fetch_partitions();
  for (const partition_info_t& info :
       std::span(partitions->partition_array, partitions->record_count))
    tariff.partitions[to_text(info.name)] = {.weights = to_text(info.billing_weights_str),
                                             .over_time = over_time_of(info, *conf)};
  return tariff;
}

}  // namespace steward::slurm
