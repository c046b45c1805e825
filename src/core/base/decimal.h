#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace steward {

std::optional<int64_t> parse_decimal(std::string_view text, int places);
/// Prints as many decimal places as needed, and at least `min_places`.
std::string decimal_text(int64_t units, int places, int min_places = 0);

/// A number with a fixed count of decimal places, so that sums are exact.
template <int kPlaces>
struct Decimal {
  /// Sums saturate at this value.
  static constexpr int64_t kMaxUnits = 1'000'000'000'000'000'000;

  int64_t units = 0;

  /// `12`, `-0.5` or `.25`. Nullopt if it has more places or is too large: nothing is rounded.
  static std::optional<Decimal> parse(std::string_view text) {
    const auto parsed = parse_decimal(text, kPlaces);
    return parsed ? std::optional(Decimal{*parsed}) : std::nullopt;
  }
  std::string text(int min_places = 0) const { return decimal_text(units, kPlaces, min_places); }

  Decimal operator-() const { return {-units}; }
  Decimal operator+(Decimal other) const {
    return {std::clamp(units + other.units, -kMaxUnits, kMaxUnits)};
  }
  Decimal operator-(Decimal other) const { return *this + -other; }
  Decimal& operator+=(Decimal other) { return *this = *this + other; }
  auto operator<=>(const Decimal&) const = default;
};

}  // namespace steward
