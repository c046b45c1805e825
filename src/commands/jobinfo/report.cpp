#include "commands/jobinfo/report.h"

#include <fmt/core.h>

#include <cmath>

#include "commands/jobinfo/advice.h"
#include "commands/jobinfo/amounts.h"

namespace steward::jobinfo {

using cli::Colour;

void Report::add(std::string_view label, std::string_view value, Colour colour) {
  text_ += fmt::format("{:20}: {}\n", label, setting_.palette(colour, printable(value)));
  facts_.push_back({std::string(label), std::string(value)});
}

void Report::add_if_any(std::string_view label, std::string_view value, Colour colour) {
  if (!value.empty()) add(label, value, colour);
}

void Report::add_share(std::string_view label, std::optional<double> share,
                       std::string_view of_what) {
  constexpr int kBarWidth = 20;
  if (!share) {
    add(label, "not available");
    return;
  }
  std::string bar;
  if (setting_.has_bars) {
    const auto full = static_cast<size_t>(std::lround(std::min(*share, 1.0) * kBarWidth));
    Colour colour = *share < 0.25 ? Colour::red : Colour::yellow;
    if (*share >= 0.5) colour = Colour::green;
    bar = fmt::format("[{}{}] ", setting_.palette(colour, std::string(full, '#')),
                      std::string(kBarWidth - full, '.'));
  }
  facts_.push_back({std::string(label), fmt::format("{} of {}", percent_text(share), of_what)});
  text_ += fmt::format("{:20}: {}{}\n", label, bar, facts_.back().value);
}

void Report::add_cost(std::optional<Money> cost) {
  add_if_any("Cost", trim(cost ? cost_text(*cost) + ' ' + setting_.currency : setting_.no_cost));
}

void Report::add_advice(std::span<const MeasuredRun* const> runs) {
  for (const std::string& line : advice_for(runs, setting_.seconds_between_samples))
    add("Advice", line, Colour::bold);
}

Colour colour_of(std::string_view state) {
  if (state == "COMPLETED" || state == "RUNNING" || state == "COMPLETING") return Colour::green;
  if (state == "PENDING" || state == "SUSPENDED" || state == "REQUEUED") return Colour::yellow;
  return Colour::red;
}

}  // namespace steward::jobinfo
