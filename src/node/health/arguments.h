#pragma once

#include <map>

#include "node/health/check.h"
#include "node/health/match.h"

// Reads a check's arguments as NHC does. Every function throws Invalid for a wrong argument.
namespace steward::health {

/// Works like the shell's getopts: in `letters`, a colon follows each option that takes a value.
class Arguments {
 public:
  Arguments(const Strings& words, std::string_view letters);
  /// For a check with no options.
  Arguments(Strings words, size_t least, size_t most, std::string_view example);

  bool has(char letter) const { return values_.contains(letter); }
  /// The last value that is given for the option.
  std::string value(char letter, std::string_view fallback = "") const;
  Strings values(char letter) const;
  std::vector<Match> matches(char letter) const;

  /// What follows the options.
  const Strings& rest() const { return rest_; }
  /// An operand. Empty if it is not given.
  std::string operator[](size_t place) const { return place < rest_.size() ? rest_[place] : ""; }
  /// The first `count` words after the options, each a number or not given.
  std::vector<std::optional<uint64_t>> numbers(size_t count) const;

 private:
  std::multimap<char, std::string> values_;
  Strings rest_;
};

/// The first reads decimal. The second also reads octal after 0 and hexadecimal after 0x, as the
/// shell does.
uint64_t read_number(const std::string& text);
uint64_t read_shell_number(const std::string& text);
/// KiB, from `100`, `64g` or `1TB`.
uint64_t read_size(const std::string& text);
/// From `100` or `1k`, in powers of 1000.
uint64_t read_count(const std::string& text);
/// Nullopt if it does not end in `%`.
std::optional<uint64_t> read_percent(const std::string& text);
/// From `90s` or `24h`. A bare number is seconds, as everywhere in NHC.
Milliseconds read_duration(const std::string& text);

/// KiB as `12.5G`.
std::string format_size(uint64_t size);

}  // namespace steward::health
