#include "node/health/plain_words.h"

#include <cstdlib>

namespace steward::health {
namespace {

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

size_t length_of_name(std::string_view text) {
  size_t length = 0;
  while (length < text.size() &&
         (text[length] == '_' || std::isalnum(static_cast<unsigned char>(text[length])) != 0))
    ++length;
  return length > 0 && is_among(text[0], "0123456789") ? 0 : length;
}

/// Each step returns false where bash is needed.
class Splitter {
 public:
  explicit Splitter(std::string_view line)
      : rest_(line), is_assigning_(is_assignment(line) || line.starts_with("export ")) {}

  std::optional<Strings> words() && {
    while (!rest_.empty()) {
      if (!take_unquoted()) return std::nullopt;
    }
    return std::move(words_);
  }

 private:
  char take() {
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }

  std::string& word() {
    if (!std::exchange(is_in_word_, true)) words_.emplace_back();
    return words_.back();
  }

  void add_splitting(char letter) {
    if (is_among(letter, " \t\n")) {
      is_in_word_ = false;
    } else {
      word() += letter;
    }
  }

  bool take_unquoted() {
    const char letter = take();
    if (is_among(letter, ";&|<>()`~")) return false;
    if (letter == '{' &&
        (rest_.find(',') < rest_.rfind('}') || rest_.find("..") < rest_.rfind('}')))
      return false;
    if (letter == '\'' || letter == '"') return take_quoted(letter);
    if (letter == '$') return take_variable(false);
    if (letter == '\\' && !rest_.empty()) {
      word() += take();
    } else {
      add_splitting(letter);
    }
    return true;
  }

  bool take_quoted(char quote) {
    word();
    while (!rest_.empty()) {
      const char letter = take();
      if (letter == quote) return true;
      if (quote == '"' && letter == '`') return false;
      if (quote == '"' && letter == '$') {
        if (!take_variable(true)) return false;
      } else {
        const bool escapes =
            quote == '"' && letter == '\\' && !rest_.empty() && is_among(rest_.front(), "\"\\$`");
        word() += escapes ? take() : letter;
      }
    }
    return false;
  }

  bool take_variable(bool is_quoted) {
    // A literal `$`, such as the one at the end of a regular expression.
    if (rest_.empty() || is_among(rest_.front(), is_quoted ? "/ |)\"" : "/ ")) {
      word() += '$';
      return true;
    }
    const bool has_braces = rest_.starts_with('{');
    if (has_braces) take();
    const std::string name(rest_.substr(0, length_of_name(rest_)));
    rest_.remove_prefix(name.size());
    const char* value = std::getenv(name.c_str());
    if (value == nullptr || (has_braces && (rest_.empty() || take() != '}'))) return false;
    if (is_quoted || is_assigning_) {
      word() += value;
    } else {
      for (const char letter : std::string_view(value)) add_splitting(letter);
    }
    return true;
  }

  std::string_view rest_;
  bool is_assigning_;
  bool is_in_word_ = false;
  Strings words_;
};

}  // namespace

std::optional<Strings> plain_words(std::string_view line) { return Splitter(line).words(); }

bool is_assignment(std::string_view text) {
  const size_t length = length_of_name(text);
  return length > 0 && text.substr(length).starts_with('=');
}

}  // namespace steward::health
