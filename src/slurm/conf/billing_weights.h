#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Slurm rounds the weighted sum of a job's resources down to a whole number.
namespace steward::slurm {

/// The smallest power of ten that turns the relevant weights into whole numbers.
uint64_t scale_for_weights(std::string_view weights);

/// A value of TRESBillingWeights, with each weight multiplied.
std::string scaled_weights(std::string_view weights, uint64_t scale);

}  // namespace steward::slurm
