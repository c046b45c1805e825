#include "core/base/duration.h"

#include <array>
#include <vector>

#include "core/base/text.h"

namespace steward {
namespace {

using namespace std::chrono_literals;

/// Keeps every sum far from overflowing.
constexpr uint64_t kLargestCount = 1'000'000'000;

struct Form {
  std::string_view shape;  ///< The text with each number replaced by '#'.
  std::array<Milliseconds, 4> units;
};

constexpr std::array<Form, 11> kForms{{
    {"#", {1min}},
    {"#:#", {1min, 1s}},
    {"#:#:#", {1h, 1min, 1s}},
    {"#-#", {24h, 1h}},
    {"#-#:#", {24h, 1h, 1min}},
    {"#-#:#:#", {24h, 1h, 1min, 1s}},
    {"#ms", {1ms}},
    {"#s", {1s}},
    {"#m", {1min}},
    {"#h", {1h}},
    {"#d", {24h}},
}};

}  // namespace

std::optional<Milliseconds> parse_duration(std::string_view text) {
  std::string shape;
  std::vector<uint64_t> counts;
  while (!text.empty()) {
    const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    if (digits == 0) {
      if (text[0] == '#') return std::nullopt;
      shape += text[0];
    } else {
      const auto count = parse_number(text.substr(0, digits));
      if (!count || *count > kLargestCount) return std::nullopt;
      counts.push_back(*count);
      shape += '#';
    }
    text.remove_prefix(std::max<size_t>(digits, 1));
  }
  const auto* form = std::ranges::find(kForms, shape, &Form::shape);
  if (form == kForms.end()) return std::nullopt;
  Milliseconds total{0};
  for (size_t i = 0; i < counts.size(); ++i) total += form->units[i] * counts[i];
  return total;
}

}  // namespace steward
