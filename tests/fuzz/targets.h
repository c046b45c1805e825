#pragma once

#include <span>
#include <string_view>

// Each parser with what must hold of it for any input. libFuzzer drives them in `./dev fuzz`, and
// seeded mutations in the unit tests. A target's seeds are in the directory of its name.
namespace steward::fuzz {

struct Target {
  std::string_view name;
  /// Refuses an input by throwing Error. Any other exception is a fault.
  void (*read)(std::string_view input);

  /// Whether the input was taken. Throws std::logic_error if a property does not hold.
  bool accepts(std::string_view input) const;
};

std::span<const Target> targets();

}  // namespace steward::fuzz
