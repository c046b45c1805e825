// Properties that must hold for every input. The seed is fixed, so a failure can be repeated.
// RC_PARAMS="seed=N max_success=N" tries other inputs.
#include <rapidcheck.h>

#include "core/model/gres.h"
#include "core/model/money.h"
#include "server/billing/grant_periods.h"
#include "support.h"
#include "targets.h"

namespace steward {
namespace {

using namespace std::string_view_literals;

template <class Property>
bool holds(const Property& property) {
  setenv("RC_PARAMS", "seed=2026 max_success=2000", /*replace=*/0);
  return rc::check(property);
}

uint64_t any_below(uint64_t end) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<uint64_t>(0, end));
}

template <class Item>
Item any_of(const std::vector<Item>& items) {
  return items[any_below(items.size())];
}

Strings seeds_of(const fuzz::Target& target) {
  if (target.name == "plugin_file") return {read_file(STEWARD_SMALL_PLUGIN, size_t{64} << 20)};
  Strings seeds;
  const std::string directory = fmt::format("{}/{}", STEWARD_SEEDS, target.name);
  for (const std::string& name : list_directory(directory, 1000))
    seeds.push_back(read_file(fmt::format("{}/{}", directory, name), 1 << 20));
  return seeds;
}

std::string mutated(std::string text) {
  constexpr std::string_view kEdgeCases =
      "\n|\r\n| |\t|#|=|:|,|\"|'|\\|-|[|{|0|4294967296|18446744073709551615|\xFF|\xC2\xA0|\0"sv;
  static const std::vector<std::string_view> edge_cases = split(kEdgeCases, "|");
  for (uint64_t edits = 1 + any_below(4); edits > 0; --edits) {
    const size_t place = any_below(text.size() + 1);
    const std::string piece = text.substr(any_below(text.size() + 1), any_below(12));
    text.replace(place, any_below(4), any_below(2) == 0 ? std::string(any_of(edge_cases)) : piece);
  }
  return text;
}

TEST(Property, EveryParserKeepsItsInvariantsOnMutatedInput) {
  for (const fuzz::Target& target : fuzz::targets()) {
    const Strings seeds = seeds_of(target);
    // If no seed is valid, the mutations test only the parser's first error.
    EXPECT_TRUE(std::ranges::any_of(seeds, [&](auto& seed) { return target.accepts(seed); }))
        << target.name;
    EXPECT_TRUE(holds([&] {
      const std::string input = mutated(any_of(seeds));
      RC_LOG() << printable(truncate(input, 4000));
      target.accepts(input);
    })) << target.name;
  }
}

JobSpec any_request() {
  return {.partition = any_of<Text>({std::nullopt, "cpu", "gpu", "cpu,gpu", "debug", "debug,cpu"}),
          .tres_per_node = any_of<Text>({std::nullopt, "gres:gpu:0", "gres:gpu:1", "gpu:a100:4"}),
          .time_limit = any_of<Number>({std::nullopt, 10, 30, 31, 600, 601, kUnlimited})};
}

TEST(Property, NoChainOfUpdatesBypassesThePolicy) {
  const testing::Site site(R"(
- {use: default, set: {time: 20}}
- {use: require_gpu, when: {partition: gpu}}
- {use: limit, max: {time: 600}}
- {use: limit, when: {partition: debug}, max: {time: 30, gpus: 1}})");
  size_t updates = 0;
  EXPECT_TRUE(holds([&] {
    std::optional<JobSpec> job;
    for (int step = 0; step < 8; ++step) {
      const auto result = job ? site.update(*job, any_request()) : site.submit(any_request());
      if (!result.accepted()) continue;
      updates += job ? 1 : 0;
      job = result.job;
      const std::string list = job->partition.value_or("normal");
      const uint64_t gpus = gres_count(job->tres_per_node.value_or(""), "gpu");
      const uint64_t minutes = job->time_limit.value_or(kUnlimited);
      RC_ASSERT(minutes <= 600U);
      RC_ASSERT(!contains(split(list, ","), "gpu") || gpus > 0U);
      RC_ASSERT(!contains(split(list, ","), "debug") || (minutes <= 30U && gpus <= 1U));
    }
  }));
  EXPECT_GT(updates, 100U);
}

TEST(Property, SplittingARunChangesItsCostByNoMoreThanTheRounding) {
  EXPECT_TRUE(holds([] {
    const uint64_t billing = any_below(100'000);
    const Factor factor{static_cast<int64_t>(any_below(10'000'000))};
    const Price price{static_cast<int64_t>(any_below(5'000'000'000))};
    const uint64_t first = any_below(3'000'000);
    const uint64_t second = any_below(3'000'000);
    const auto cost = [&](uint64_t seconds) { return cost_of(billing, seconds, factor, price); };
    RC_ASSERT(std::abs((cost(first) + cost(second) - cost(first + second)).units) <= 1);
  }));
}

TEST(GrantPeriods, PayingAtEachChangeEqualsPayingEachDay) {
  EXPECT_TRUE(holds([] {
    const Day start{20270101};
    const int today = *rc::gen::inRange(0, 40);
    std::vector<billing::Entry> grants(*rc::gen::inRange<size_t>(1, 6));
    for (billing::Entry& grant : grants) {
      grant.validity.from = start.plus_days(*rc::gen::inRange(0, 40));
      grant.validity.until = grant.validity.from.plus_days(*rc::gen::inRange(0, 15));
      grant.booked = {*rc::gen::inRange(0, 100)};
    }
    billing::GrantPeriods by_day(grants, "lab", start.plus_days(today));
    billing::GrantPeriods at_changes = by_day;
    at_changes.drop_finished();
    const std::set<Day> changes = at_changes.changes();
    std::map<Day, Money> sums;
    for (Day day = start; day <= start.plus_days(today); day = day.next()) {
      const Money amount{*rc::gen::inRange(0, 30)};
      by_day.draw(day, "lab", amount);
      if (const auto next = changes.upper_bound(day); next != changes.begin())
        sums[*std::prev(next)] += amount;
    }
    for (const auto& [day, sum] : sums) at_changes.draw(day, "lab", sum);
    for (Day day = start.plus_days(today); day < start.plus_days(60); day = day.next()) {
      RC_ASSERT(by_day.sum_on(day).value_or(billing::GrantPeriod()).left().units ==
                at_changes.sum_on(day).value_or(billing::GrantPeriod()).left().units);
    }
  }));
}

}  // namespace
}  // namespace steward
