#include "slurm/conf/billing_weights.h"

#include <fmt/core.h>

#include <cmath>

#include "core/base/text.h"

namespace steward::slurm {
namespace {

struct Weight {
  std::string tres;
  double value;
  std::string unit;

  bool is(std::string_view name) const { return lowercase(tres) == name; }
};

std::vector<Weight> parse(std::string_view weights) {
  std::vector<Weight> all;
  for (const std::string_view item : split(weights, ",\" ")) {
    const size_t equals = item.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string number(item.substr(equals + 1));
    char* unit = nullptr;
    const double value = std::strtod(number.c_str(), &unit);
    all.push_back({std::string(item.substr(0, equals)), value, unit});
  }
  return all;
}

}  // namespace

uint64_t scale_for_weights(std::string_view weights) {
  constexpr uint64_t kLargestScale = 10'000;
  std::vector<Weight> all = parse(weights);
  // Jobs request any amount of memory, so no weight gives a whole number. The memory weight matters
  // only if a job could otherwise be free.
  if (std::ranges::any_of(all, [](const Weight& each) {
        return (each.is("cpu") || each.is("node")) && each.value > 0;
      }))
    std::erase_if(all, [](const Weight& each) { return each.is("mem"); });
  uint64_t scale = 1;
  const auto is_whole = [&](const Weight& each) {
    const double scaled = each.value * static_cast<double>(scale);
    return std::abs(scaled - std::round(scaled)) < 1e-6;
  };
  while (scale < kLargestScale && !std::ranges::all_of(all, is_whole)) scale *= 10;
  return scale;
}

std::string scaled_weights(std::string_view weights, uint64_t scale) {
  Strings items;
  for (const Weight& each : parse(weights))
    items.push_back(
        fmt::format("{}={:.10g}{}", each.tres, each.value * static_cast<double>(scale), each.unit));
  return join(items, ",");
}

}  // namespace steward::slurm
