#include "policy/lua/tokens.h"

#include <algorithm>
#include <optional>
#include <string>

namespace steward::policy::lua {
namespace {

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

/// The length of the `[==[ ... ]==]` that starts the code, or 0.
size_t long_bracket_length(std::string_view code) {
  const size_t second = code.find_first_not_of('=', 1);
  if (!code.starts_with('[') || second == std::string_view::npos || code[second] != '[') return 0;
  const std::string closing = ']' + std::string(second - 1, '=') + ']';
  const size_t end = code.find(closing, second);
  return end == std::string_view::npos ? code.size() : end + closing.size();
}

/// Takes a token, or else a space or comment, off the front.
std::optional<Token> take_token(std::string_view& code) {
  const auto take = [&](size_t length) {
    const std::string_view taken = code.substr(0, length);
    code.remove_prefix(taken.size());
    return taken;
  };
  if (code.starts_with("--")) {
    take(2);
    const size_t block = long_bracket_length(code);
    take(block > 0 ? block : code.find_first_of("\r\n"));
    return std::nullopt;
  }
  if (const size_t block = long_bracket_length(code))
    return Token{Token::Kind::string, take(block)};
  if (code[0] == '"' || code[0] == '\'') {
    size_t end = 1;
    while (end < code.size() && code[end] != code[0]) end += code[end] == '\\' ? 2 : 1;
    return Token{Token::Kind::string, take(end + 1).substr(1, end - 1)};
  }
  if (is_word_character(code[0]))
    return Token{Token::Kind::word,
                 take(std::ranges::find_if_not(code, is_word_character) - code.begin())};
  const std::string_view symbol = take(code.starts_with("==") || code.starts_with("..") ? 2 : 1);
  if (std::isspace(static_cast<unsigned char>(symbol[0])) != 0) return std::nullopt;
  return Token{Token::Kind::symbol, symbol};
}

}  // namespace

std::vector<Token> tokens_of(std::string_view code) {
  std::vector<Token> tokens;
  while (!code.empty()) {
    if (const auto token = take_token(code)) tokens.push_back(*token);
  }
  return tokens;
}

}  // namespace steward::policy::lua
