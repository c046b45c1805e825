#pragma once

#include <span>
#include <vector>

#include "core/base/error.h"
#include "core/base/text.h"

// A table-driven getopt, for commands whose options do not follow today's conventions.
namespace steward {

struct UsageError : Error {
  using Error::Error;
};

struct Option {
  /// As typed, with spaces between: `-a --all`. A word may have one dash, as `-cwd` has.
  std::string_view spellings;
  /// A word for each value that it takes.
  std::string_view values;
  /// Empty to leave it out of the help.
  std::string_view help;
};

/// An option is named by its first spelling.
struct Arguments {
  struct Given {
    std::string_view name;
    std::string value;  ///< Several values are joined with spaces.
  };
  enum class Order : uint8_t { any, options_first };

  std::vector<Given> options;
  Strings operands;

  /// Throws a UsageError. Not thread-safe.
  static Arguments parse(const Strings& words, std::span<const Option> known, Order order);

  bool has(std::string_view name) const;
  Strings all(std::string_view name) const;
  std::optional<std::string> last(std::string_view name) const;
};

/// One line for each option.
std::string options_help(std::span<const Option> options);

}  // namespace steward
