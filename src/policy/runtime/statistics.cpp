#include "policy/runtime/statistics.h"

#include <ctime>

#include "core/base/json_writer.h"

namespace steward::policy {
namespace {

template <size_t kSize>
void write_counts(JsonWriter& json, const std::array<std::string_view, kSize>& names,
                  const std::array<uint64_t, kSize>& counts) {
  for (size_t i = 0; i < kSize; ++i) json.key(names[i]).number(counts[i]);
}

void write_times(JsonWriter& json, const Statistics::Times& times) {
  json.key("ns").number(times.nanoseconds);
  json.key("buckets").array(times.buckets, [&](uint64_t count) { json.number(count); });
}

std::string_view state_of(const LoadedPolicy& loaded) {
  if (!loaded.policy) return "none";
  return loaded.error.empty() ? "current" : "last_good";
}

}  // namespace

void Statistics::Times::add(uint64_t duration) {
  nanoseconds += duration;
  size_t bucket = 0;
  while (bucket < kBucketMicroseconds.size() && duration > kBucketMicroseconds[bucket] * 1000)
    ++bucket;
  ++buckets[bucket];
}

Statistics::Statistics() : started_(std::time(nullptr)) {}

/// Keeps the counts in the order of the rules, so that no search is needed until the rules change.
Statistics::RuleCounts& Statistics::counts_of(const std::string& rule, size_t position) {
  if (position < rules_.size() && rules_[position].name == rule) return rules_[position];
  auto found = std::ranges::find(rules_, rule, &RuleCounts::name);
  if (found == rules_.end()) found = rules_.insert(found, {.name = rule});
  std::swap(*found, rules_[position]);
  return rules_[position];
}

void Statistics::count(const Decision& decision, uint64_t nanoseconds) {
  const std::lock_guard lock(mutex_);
  ++answers_[static_cast<size_t>(decision.answer)];
  times_.add(nanoseconds);
  for (size_t position = 0; const Step& step : decision.steps) {
    RuleCounts& counts = counts_of(step.rule, position++);
    ++counts.outcomes[static_cast<size_t>(step.outcome)];
    if (!step.edits.empty() || !step.assignments.empty()) ++counts.edited;
    counts.mode = step.mode;
    counts.times.add(step.nanoseconds);
  }
}

std::string Statistics::to_json(const LoadedPolicy& loaded, DecisionLog::Counts log) const {
  std::unique_lock lock(mutex_);
  const auto answers = answers_;
  const Times times = times_;
  const std::vector<RuleCounts> rules = rules_;
  lock.unlock();

  std::string out;
  JsonWriter json(out);
  json.object([&] {
    json.key("version").number(kFormatVersion);
    json.key("started").number(static_cast<uint64_t>(started_));
    json.key("policy").text(state_of(loaded));
    if (!loaded.error.empty()) json.key("error").text(loaded.error);
    json.key("bucket_us").array(kBucketMicroseconds, [&](uint64_t end) { json.number(end); });
    json.key("decisions").object([&] {
      write_counts(json, kAnswerNames, answers);
      write_times(json, times);
    });
    json.key("log").object([&] {
      json.key("written").number(log.written);
      json.key("dropped").number(log.dropped);
    });
    json.key("modes").object([&] {
      for (const RuleCounts& rule : rules) json.key(rule.name).text(name_of(rule.mode));
    });
    json.key("rules").object([&] {
      for (const RuleCounts& rule : rules) {
        json.key(rule.name).object([&] {
          write_counts(json, kOutcomeNames, rule.outcomes);
          json.key("edited").number(rule.edited);
          write_times(json, rule.times);
        });
      }
    });
  });
  return out + '\n';
}

}  // namespace steward::policy
