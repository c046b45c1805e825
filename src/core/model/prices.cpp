#include "core/model/prices.h"

namespace steward {
namespace {

bool matches(const PriceList::Line& line, const PricedRun& run) {
  const auto allows = [](const std::string& wanted, std::string_view name) {
    return wanted.empty() || wanted == name;
  };
  return allows(line.partition, run.partition) && allows(line.qos, run.qos) &&
         allows(line.gpu_type, run.gpu_type) &&
         (line.account.empty() || contains(run.accounts, line.account));
}

auto specificity(const PriceList::Line& line, const PricedRun& run) {
  return std::tuple(run.accounts.end() - std::ranges::find(run.accounts, line.account),
                    !line.qos.empty(), !line.gpu_type.empty(), !line.partition.empty(), line.from);
}

}  // namespace

std::optional<Price> PriceList::find(const PricedRun& run, UnixTime time) const {
  const Line* best = nullptr;
  for (const Line& line : lines) {
    if (line.from > time || !matches(line, run)) continue;
    if (best == nullptr || specificity(line, run) > specificity(*best, run)) best = &line;
  }
  return best == nullptr ? std::nullopt : std::optional(best->price);
}

Price PriceList::at(PricedRun run, UnixTime time, const Strings& gpu_types) const {
  if (gpu_types.empty()) return find(run, time).value_or(Price());
  Price highest;
  for (const std::string& type : gpu_types) {
    const std::string name = lowercase(type);
    run.gpu_type = name;
    highest = std::max(highest, find(run, time).value_or(Price()));
  }
  return highest;
}

Price PriceList::highest_from(const PricedRun& run, UnixTime time, Price otherwise) const {
  Price highest = find(run, time).value_or(otherwise);
  for (const Line& line : lines) {
    if (line.from > time && matches(line, run))
      highest = std::max(highest, find(run, line.from).value_or(otherwise));
  }
  return highest;
}

bool PriceList::depends_on(std::string Line::* name) const {
  return std::ranges::any_of(lines, [&](const Line& line) { return !(line.*name).empty(); });
}

}  // namespace steward
