#include "core/base/decimal.h"

#include <fmt/core.h>

#include "core/base/text.h"

namespace steward {

std::optional<int64_t> parse_decimal(std::string_view text, int places) {
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  const size_t point = std::min(text.find('.'), text.size());
  std::string_view fraction = text.substr(std::min(point + 1, text.size()));
  if (point == 0 && fraction.empty()) return std::nullopt;
  while (fraction.ends_with('0')) fraction.remove_suffix(1);
  if (std::cmp_greater(fraction.size(), places)) return std::nullopt;
  const auto units =
      parse_number(fmt::format("{}{:0<{}}", text.substr(0, point), fraction, places));
  if (!units || std::cmp_greater(*units, Decimal<0>::kMaxUnits)) return std::nullopt;
  return static_cast<int64_t>(*units) * (is_negative ? -1 : 1);
}

std::string decimal_text(int64_t units, int places, int min_places) {
  const auto size = static_cast<uint64_t>(units);
  std::string text = fmt::format("{:0{}}", units < 0 ? -size : size, places + 1);
  for (; places > min_places && text.ends_with('0'); --places) text.pop_back();
  if (places > 0) text.insert(text.size() - places, ".");
  return units < 0 ? '-' + text : text;
}

}  // namespace steward
