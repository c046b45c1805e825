#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace steward::policy::lua {

struct Token {
  enum class Kind : uint8_t { word, string, symbol };
  Kind kind = Kind::symbol;
  std::string_view text;  ///< A string's, without its quotes.

  bool is(std::string_view word) const { return kind != Kind::string && text == word; }
};

/// The tokens of Lua code, without its comments. They point into `code`.
std::vector<Token> tokens_of(std::string_view code);

}  // namespace steward::policy::lua
