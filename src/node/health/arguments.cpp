#include "node/health/arguments.h"

#include <cstdlib>

#include "core/base/size.h"

namespace steward::health {
namespace {

/// NHC takes only whole numbers, so parse_size is too lenient. The result, and a number without a
/// unit, are in units of `base` to the power `unit_power`.
std::optional<uint64_t> scaled(std::string_view text, uint64_t base, int unit_power) {
  const int power = text.empty() ? 0 : power_of_unit(text.back()).value_or(0);
  if (power == 0) return parse_number(text);
  auto number = parse_number(text.substr(0, text.size() - 1));
  for (int done = unit_power; number && done < power; ++done) {
    if (__builtin_mul_overflow(*number, base, &*number)) return std::nullopt;
  }
  return number;
}

}  // namespace

Arguments::Arguments(const Strings& words, std::string_view letters) {
  auto word = words.begin();
  while (word != words.end() && word->size() > 1 && word->starts_with('-')) {
    std::string_view options = std::string_view(*word++).substr(1);
    if (options == "-") break;
    while (!options.empty()) {
      const char letter = options.front();
      options.remove_prefix(1);
      const size_t place = letters.find(letter);
      if (letter == ':' || place == std::string_view::npos)
        throw Invalid("there is no option -{}", printable(std::string(1, letter)));
      if (!letters.substr(place + 1).starts_with(':')) {
        values_.emplace(letter, "");
      } else if (!options.empty()) {
        values_.emplace(letter, std::exchange(options, ""));
      } else if (word != words.end()) {
        values_.emplace(letter, *word++);
      } else {
        throw Invalid("-{} needs a value", letter);
      }
    }
  }
  rest_.assign(word, words.end());
}

Arguments::Arguments(Strings words, size_t least, size_t most, std::string_view example)
    : rest_(std::move(words)) {
  if (rest_.size() < least || rest_.size() > most)
    throw Invalid("expected {}", example.empty() ? "no arguments" : example);
}

std::string Arguments::value(char letter, std::string_view fallback) const {
  return has(letter) ? values(letter).back() : std::string(fallback);
}

Strings Arguments::values(char letter) const {
  Strings all;
  for (auto [each, end] = values_.equal_range(letter); each != end; ++each)
    all.push_back(each->second);
  return all;
}

std::vector<Match> Arguments::matches(char letter) const {
  const Strings texts = values(letter);
  return {texts.begin(), texts.end()};
}

std::vector<std::optional<uint64_t>> Arguments::numbers(size_t count) const {
  std::vector<std::optional<uint64_t>> all(count);
  for (size_t place = 0; place < count; ++place) {
    if (const std::string word = (*this)[place]; !word.empty()) all[place] = read_number(word);
  }
  return all;
}

uint64_t read_number(const std::string& text) {
  if (const auto number = parse_number(text)) return *number;
  throw Invalid("{} is not a whole number", excerpt(text));
}

uint64_t read_shell_number(const std::string& text) {
  char* end = nullptr;
  const uint64_t number = std::strtoull(text.c_str(), &end, 0);
  if (text.empty() || *end != '\0') throw Invalid("{} is not a whole number", excerpt(text));
  return number;
}

uint64_t read_size(const std::string& text) {
  std::string word = lowercase(text);
  if (word.ends_with('b')) word.pop_back();
  if (const auto size = scaled(word, 1024, 1)) return *size;
  throw Invalid("{} is not a size, such as 512M or 64G", excerpt(text));
}

uint64_t read_count(const std::string& text) {
  if (const auto count = scaled(text, 1000, 0)) return *count;
  throw Invalid("{} is not a count, such as 500 or 10k", excerpt(text));
}

std::optional<uint64_t> read_percent(const std::string& text) {
  if (!text.ends_with('%')) return std::nullopt;
  return read_number(text.substr(0, text.size() - 1));
}

Milliseconds read_duration(const std::string& text) {
  const auto duration = parse_duration(parse_number(text) ? text + 's' : text);
  if (!duration || duration->count() == 0)
    throw Invalid("{} is not a duration, such as 30s or 24h", excerpt(text));
  return *duration;
}

std::string format_size(uint64_t size) {
  const ScaledSize shown = size == 0 ? ScaledSize{0, 'K'} : scale_size(size << 10);
  return fmt::format("{:.4g}{}", shown.amount, shown.unit);
}

}  // namespace steward::health
