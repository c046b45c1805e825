#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Sizes with units. Each unit is 1024 times the one before, as in Slurm.
namespace steward {

/// 0 for B, 1 for K, and so on up to 6 for E. Case does not matter.
std::optional<int> power_of_unit(char letter);

/// The bytes in `512M`, `1.5G`, `2 GB`, `2GiB` or `100b`. Case does not matter, and a number
/// without a unit has `default_unit`. Nullopt if the text is not such a size, or the size is 4 EiB
/// or more.
std::optional<double> parse_size(std::string_view text, char default_unit);

/// A size in the largest unit that leaves an amount of at least 1.
struct ScaledSize {
  double amount;
  char unit;  ///< B, K, M and so on.
};
ScaledSize scale_size(uint64_t bytes);

/// `4G` or `500M`: exact, and as Slurm's options take it.
std::string mebibytes_text(uint64_t mebibytes);

}  // namespace steward
