#include "core/base/size.h"

#include <fmt/core.h>

#include <cctype>
#include <charconv>
#include <cmath>

#include "core/base/text.h"

namespace steward {
namespace {

constexpr std::string_view kSizeUnits = "BKMGTPE";

}  // namespace

std::optional<int> power_of_unit(char letter) {
  const size_t power =
      kSizeUnits.find(static_cast<char>(std::toupper(static_cast<unsigned char>(letter))));
  return power == std::string_view::npos ? std::nullopt : std::optional(static_cast<int>(power));
}

std::optional<double> parse_size(std::string_view text, char default_unit) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const std::string unit = lowercase(trim({end, text.end()}));
  const auto power = power_of_unit(unit.empty() ? default_unit : unit[0]);
  if (error != std::errc() || !power) return std::nullopt;
  if (unit.size() > 1 && (*power == 0 || (unit.substr(1) != "b" && unit.substr(1) != "ib")))
    return std::nullopt;
  const double bytes = std::ldexp(number, 10 * *power);
  return bytes >= 0 && bytes < 0x1p62 ? std::optional(bytes) : std::nullopt;
}

ScaledSize scale_size(uint64_t bytes) {
  auto amount = static_cast<double>(bytes);
  size_t power = 0;
  for (; amount >= 1024; ++power) amount /= 1024;
  return {amount, kSizeUnits[power]};
}

std::string mebibytes_text(uint64_t mebibytes) {
  return mebibytes % 1024 == 0 ? fmt::format("{}G", mebibytes / 1024)
                               : fmt::format("{}M", mebibytes);
}

}  // namespace steward
