#include "policy/engine/scope.h"

namespace steward::policy {
namespace {

std::string fact(const KeyTest& test, const Subject& subject) {
  const std::string value = test.actual(subject);
  return fmt::format("{} is {}", test.key, value.empty() ? "unset" : value);
}

}  // namespace

Scope::Condition::Condition(const Yaml& settings) {
  settings.allow_only(condition_keys());
  if (settings.entries().empty())
    settings.fail("'{}' is empty; name what it matches, or remove it", settings.key());
  for (const Yaml& entry : settings.entries()) as_written.push_back(KeyTest::read(entry));
  in_order = as_written;
  std::ranges::sort(in_order, {},
                    [](const Test& test) { return std::tie(test->about, test->key); });
}

const KeyTest* Scope::Condition::mismatch(const Subject& subject) const {
  const auto found =
      std::ranges::find_if(in_order, [&](const Test& test) { return !test->holds(subject); });
  return found == in_order.end() ? nullptr : found->get();
}

bool Scope::Condition::part_matches(const Subject& subject, bool about_request) const {
  return std::ranges::all_of(in_order, [&](const Test& test) {
    return test->is_about_request() != about_request || test->holds(subject);
  });
}

bool Scope::Condition::asks_about(KeyTest::About about) const {
  return std::ranges::find(in_order, about, &KeyTest::about) != in_order.end();
}

Scope::Scope(const Yaml& rule)
    : when_(read(rule, "when")),
      except_(read(rule, "except")),
      asks_about_qos_(asks_about(KeyTest::About::qos)) {
  Strings parts;
  for (const auto* conditions : {&when_, &except_}) {
    for (const Condition& condition : *conditions) {
      Strings keys;
      for (const Test& test : condition.as_written) keys.push_back(test->key + ": " + test->wanted);
      parts.push_back((conditions == &when_ ? "when " : "except ") + join(keys, ", "));
    }
  }
  text_ = parts.empty() ? "all" : join(parts, "; ");
}

std::vector<Scope::Condition> Scope::read(const Yaml& rule, std::string_view key) {
  std::vector<Condition> conditions;
  for (const Yaml& item : rule[key].items()) conditions.emplace_back(item);
  if (rule.has(key) && conditions.empty())
    rule[key].fail("'{}' is empty; name what it matches, or remove it", key);
  return conditions;
}

bool Scope::asks_about(KeyTest::About about) const {
  const auto asks = [&](const Condition& condition) { return condition.asks_about(about); };
  return std::ranges::any_of(when_, asks) || std::ranges::any_of(except_, asks);
}

/// A job with several QOS may run under any of them.
Strings Scope::qos_to_try(const Job& job) const {
  return asks_about_qos_ ? job.qos_list() : Strings{""};
}

bool Scope::covers(const Job& job, const Partition& partition) const {
  if (when_.empty() && except_.empty()) return true;
  if (!asks_about_qos_) return covers(Subject{job, partition, {}});
  return std::ranges::any_of(
      job.qos_list(), [&](const std::string& qos) { return covers(Subject{job, partition, qos}); });
}

bool Scope::covers(const Job& job) const {
  return std::ranges::any_of(job.partitions(),
                             [&](const Partition* each) { return covers(job, *each); });
}

bool Scope::covers(const Subject& subject) const {
  const auto matches = [&](const Condition& condition) {
    return condition.mismatch(subject) == nullptr;
  };
  return (when_.empty() || std::ranges::any_of(when_, matches)) &&
         std::ranges::none_of(except_, matches);
}

std::vector<Scope::Match> Scope::matches_of(const Job& job, const Partition& partition) const {
  std::vector<Match> matches;
  for (const std::string& qos : qos_to_try(job)) {
    const Subject subject{job, partition, qos};
    Match match;
    for (const Condition& condition : when_)
      match.push_back(condition.part_matches(subject, false));
    bool may_be_covered = when_.empty() || contains(match, true);
    for (size_t i = 0; may_be_covered && i < except_.size(); ++i) {
      match.push_back(except_[i].part_matches(subject, false));
      may_be_covered =
          !match.back() || std::ranges::any_of(except_[i].in_order, &KeyTest::is_about_request);
    }
    if (may_be_covered) matches.push_back(std::move(match));
  }
  return matches;
}

bool Scope::covers(const Match& match, const Job& request) const {
  const Partition any_partition;
  const std::string any_qos;
  const auto any_matches = [&](const std::vector<Condition>& conditions, size_t first) {
    for (size_t i = 0; i < conditions.size(); ++i) {
      if (match[first + i] && conditions[i].part_matches({request, any_partition, any_qos}, true))
        return true;
    }
    return false;
  };
  return (when_.empty() || any_matches(when_, 0)) && !any_matches(except_, when_.size());
}

std::string Scope::why_not(const Job& job, const Partition& partition) const {
  const std::string qos = qos_to_try(job).front();
  const Subject subject{job, partition, qos};
  Strings facts;
  for (const Condition& condition : when_) {
    if (const KeyTest* failed = condition.mismatch(subject))
      facts.push_back(fact(*failed, subject) + ", not " + failed->wanted);
  }
  if (!when_.empty() && facts.size() == when_.size()) return "when: " + join(facts, "; ");

  facts.clear();
  for (const Condition& condition : except_) {
    if (!facts.empty() || condition.mismatch(subject) != nullptr) continue;
    for (const Test& test : condition.as_written) facts.push_back(fact(*test, subject));
  }
  return "except: " + join(facts, " and ");
}

bool Scope::depends_on_partition() const { return asks_about(KeyTest::About::partition); }

std::string Scope::describe(const Job& job, const Partition& partition,
                            bool wants_partition) const {
  const auto names_partition = [](const Condition& condition) {
    return condition.asks_about(KeyTest::About::partition);
  };
  bool is_by_partition = wants_partition || std::ranges::any_of(except_, names_partition);
  Strings facts;
  for (const std::string& qos : qos_to_try(job)) {
    const Subject subject{job, partition, qos};
    const auto matched = std::ranges::find(
        when_, nullptr, [&](const Condition& condition) { return condition.mismatch(subject); });
    if (matched == when_.end() || !covers(subject)) continue;
    is_by_partition |= names_partition(*matched);
    for (const Test& test : matched->as_written) {
      if (test->about != KeyTest::About::partition)
        facts.push_back(printable(test->key + ' ' + test->matched(subject)));
    }
    break;
  }
  Strings parts;
  if (is_by_partition) parts.push_back("in partition " + partition.name);
  if (!facts.empty()) parts.push_back("with " + join(facts, " and "));
  return join(parts, " ");
}

bool Scope::covers(const User& user) const {
  const auto may_match = [&](const Condition& condition) {
    return std::ranges::all_of(condition.in_order,
                               [&](const Test& test) { return test->may_hold_for(user); });
  };
  const auto always_matches = [&](const Condition& condition) {
    return std::ranges::all_of(condition.in_order, &KeyTest::is_about_user) && may_match(condition);
  };
  return (when_.empty() || std::ranges::any_of(when_, may_match)) &&
         std::ranges::none_of(except_, always_matches);
}

void Scope::declare(Needs& needs) const {
  using enum KeyTest::About;
  needs.user |= asks_about(user) || asks_about(group);
  needs.defaults |= asks_about(account) || asks_about(qos);
  for (const auto* conditions : {&when_, &except_}) {
    for (const Condition& condition : *conditions)
      needs.sizes |= std::ranges::any_of(condition.in_order, &KeyTest::reads_node_resources);
  }
}

}  // namespace steward::policy
