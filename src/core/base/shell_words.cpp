#include "core/base/shell_words.h"

#include "core/base/error.h"

namespace steward {
namespace {

/// Takes quoted text and its closing quote off the front of `line`.
void take_quoted(std::string_view& line, char quote, std::string& word) {
  while (!line.starts_with(quote)) {
    if (line.empty()) throw Error("a {} is not closed", quote);
    if (quote == '"' && line.size() > 1 && line[0] == '\\' &&
        std::string_view("\"\\$`").find(line[1]) != std::string_view::npos)
      line.remove_prefix(1);
    word += line.front();
    line.remove_prefix(1);
  }
  line.remove_prefix(1);
}

}  // namespace

Strings split_words(std::string_view line) {
  Strings words;
  bool in_word = false;
  while (!line.empty()) {
    const char next = line.front();
    line.remove_prefix(1);
    if (next == '\\' && line.starts_with('\n')) {
      line.remove_prefix(1);
      continue;
    }
    if (next == ' ' || next == '\t' || next == '\n') {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (next == '\'' || next == '"') {
      take_quoted(line, next, words.back());
    } else if (next == '\\' && !line.empty()) {
      words.back() += line.front();
      line.remove_prefix(1);
    } else {
      words.back() += next;
    }
  }
  return words;
}

std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("%+,-./:=@_").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + '\'';
}

std::string shell_line(const Strings& words) {
  Strings quoted;
  for (const std::string& word : words) quoted.push_back(shell_quoted(word));
  return join(quoted, " ");
}

}  // namespace steward
