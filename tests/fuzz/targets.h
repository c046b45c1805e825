#pragma once

#include <string_view>
#include <vector>

// Each target runs a parser and checks its invariants. `./dev fuzz` feeds them from libFuzzer, and
// the unit tests from mutated seeds. A target's seeds are in seeds/NAME.
namespace steward::fuzz {

struct Target {
  std::string_view name;
  /// Refuses an input by throwing Error. Any other exception is a bug.
  void (*read)(std::string_view input);

  /// Whether the input was accepted. Throws std::logic_error if a property does not hold.
  bool accepts(std::string_view input) const;
};

std::vector<Target> targets();

}  // namespace steward::fuzz
