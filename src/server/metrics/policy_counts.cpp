#include "server/metrics/policy_counts.h"

#include "core/base/error.h"
#include "core/base/json.h"

namespace steward::metrics {
namespace {

std::vector<uint64_t> numbers_in(const Json& list) {
  std::vector<uint64_t> numbers;
  std::ranges::transform(list.items, std::back_inserter(numbers), &Json::integer);
  return numbers;
}

PolicyCounts::Counts counts_in(const Json& json, size_t bounds) {
  PolicyCounts::Counts counts{.edited = static_cast<uint64_t>(json["edited"].integer()),
                              .nanoseconds = static_cast<uint64_t>(json["ns"].integer()),
                              .buckets = numbers_in(json["buckets"])};
  if (counts.buckets.size() != bounds + 1)
    throw Error("the buckets of {} do not fit", excerpt(json.key));
  for (const Json& member : json.items) {
    if (member.key != "edited" && member.key != "ns" && member.key != "buckets")
      counts.by_outcome[member.key] = member.integer();
  }
  return counts;
}

}  // namespace

PolicyCounts PolicyCounts::parse(std::string_view text) {
  const Json json = Json::parse(text);
  if (json["version"].text != "1") throw Error("the policy's statistics are not of version 1");
  PolicyCounts counts{.started = json["started"].integer(),
                      .state = json["policy"].text,
                      .bounds = numbers_in(json["bucket_us"]),
                      .dropped_lines = static_cast<uint64_t>(json["log"]["dropped"].integer())};
  counts.decisions = counts_in(json["decisions"], counts.bounds.size());
  for (const Json& rule : json["rules"].items)
    counts.rules[rule.key] = counts_in(rule, counts.bounds.size());
  return counts;
}

}  // namespace steward::metrics
