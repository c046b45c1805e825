#pragma once

#include <span>
#include <vector>

#include "core/base/error.h"
#include "core/base/text.h"

// getopt behind a table, for commands whose options are older than today's conventions.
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
    std::string value;  ///< Two have a space between them.
  };
  enum class Order : uint8_t { any, options_first };

  std::vector<Given> options;
  Strings operands;

  /// Throws a UsageError. For one thread.
  static Arguments parse(const Strings& words, std::span<const Option> known, Order order);

  bool has(std::string_view name) const;
  Strings all(std::string_view name) const;
  std::optional<std::string> last(std::string_view name) const;
};

/// A line for each.
std::string options_help(std::span<const Option> options);

}  // namespace steward
