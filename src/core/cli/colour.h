#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace steward::cli {

enum class Colour : uint8_t {
  plain = 0,
  bold = 1,
  dim = 2,
  reverse = 7,
  red = 31,
  green = 32,
  yellow = 33
};

/// Colours text, or leaves it as it is.
struct Palette {
  bool is_on = false;

  /// Colours are on if stdout is a terminal and NO_COLOR is not set.
  static Palette for_stdout();
  std::string operator()(Colour colour, std::string_view text) const;
};

/// Whether the stream is a terminal that knows escape sequences.
bool is_terminal(int stream);

}  // namespace steward::cli
