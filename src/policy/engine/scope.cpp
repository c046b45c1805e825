#include "policy/engine/scope.h"

#include <fnmatch.h>

namespace steward::policy {
namespace {

bool allows(const Strings& patterns, const std::string& name) {
  return patterns.empty() || matches_any(patterns, name);
}

/// Whether the path, or a directory above it, matches. Links are not followed: that would read the
/// disk.
bool is_within_any(const Strings& patterns, std::string_view path) {
  std::vector<std::string_view> parts;
  for (const std::string_view part : split(path, "/")) {
    if (part == ".." && !parts.empty()) parts.pop_back();
    if (part != ".." && part != ".") parts.push_back(part);
  }
  std::string directory;
  return std::ranges::any_of(parts, [&](std::string_view part) {
    return matches_any(patterns, directory.append("/").append(part));
  });
}

/// `gpu or debug`, `over 1h and at most 1d`.
std::string in_words(const Yaml& value) {
  Strings parts;
  if (!value.is_mapping()) {
    for (const Yaml& item : value.items()) parts.push_back(item.text());
    return join(parts, " or ");
  }
  for (const Yaml& bound : value.entries())
    parts.push_back(join(split(bound.key(), "_"), " ") + ' ' + bound.text());
  return join(parts, " and ");
}

/// For a key that takes names: the job's value that made the condition match.
std::optional<std::string> matching_value(std::string_view key, const Job& job,
                                          const Strings& groups) {
  if (key == "account") return job.account();
  if (key == "user") return job.user().name;
  if (key == "kind") return std::string(name_of(job.kind()));
  if (key != "group") return std::nullopt;
  return *std::ranges::find_if(
      job.user().groups, [&](const std::string& group) { return matches_any(groups, group); });
}

/// Describes the job's value for a key of a condition.
std::string fact(std::string_view key, const Job& job, const Partition& partition) {
  std::string value;
  if (key == "partition") value = partition.name;
  if (key == "kind") value = name_of(job.kind());
  if (key == "work_dir") value = text_of(job.spec().work_dir);
  if (key == "qos") value = join(job.qos_list(), ",");
  if (key == "account") value = job.account();
  if (key == "user") value = job.user().name;
  if (key == "group") value = join(job.user().groups, ",");
  if (const Quantity* quantity = find_quantity(key)) {
    const auto amount = measure(*quantity, job, partition, RangeEnd::largest);
    if (amount) value = quantity->format(*amount);
  }
  return fmt::format("{} is {}", key, value.empty() ? "unset" : value);
}

}  // namespace

bool matches_any(const Strings& patterns, const std::string& name) {
  return !name.empty() && std::ranges::any_of(patterns, [&](const std::string& pattern) {
    const bool is_glob =
        std::ranges::any_of(pattern, [](char c) { return c == '*' || c == '?' || c == '['; });
    return pattern == name ||
           (is_glob && fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0);
  });
}

Strings lowercase_all(Strings patterns) {
  for (std::string& pattern : patterns) pattern = lowercase(pattern);
  return patterns;
}

Scope::Condition::Condition(const Yaml& settings) {
  std::vector<std::string_view> keys = quantity_names();
  keys.insert(keys.begin(), {"partition", "account", "qos", "user", "group", "kind", "work_dir"});
  settings.allow_only(keys);
  if (settings.entries().empty())
    settings.fail("'{}' is empty; name what it matches, or remove it", settings.key());
  for (const Yaml& entry : settings.entries()) {
    if (entry.items().empty())
      entry.fail("'{}' names nothing, so it could never match", entry.key());
    if (const Quantity* quantity = find_quantity(entry.key())) read_comparisons(*quantity, entry);
  }
  for (const Yaml& item : settings["work_dir"].items()) {
    const std::string directory = item.text();
    if (!directory.starts_with('/') || directory == "/")
      item.fail("'work_dir' takes a directory such as /home");
    work_dirs.push_back('/' + join(split(directory, "/"), "/"));
  }
  partitions = settings["partition"].names();
  accounts = lowercase_all(settings["account"].names());
  qos = lowercase_all(settings["qos"].names());
  users = settings["user"].names();
  groups = settings["group"].names(/*may_have_spaces=*/true);
  kinds = settings["kind"].texts();
  for (const Yaml& kind : settings["kind"].items()) {
    const Strings pattern{kind.text()};
    if (!matches_any(pattern, "batch") && !matches_any(pattern, "interactive"))
      kind.choice({"batch", "interactive"});
  }
  for (const Yaml& entry : settings.entries())
    as_written.emplace_back(entry.key(), in_words(entry));
}

void Scope::Condition::read_comparisons(const Quantity& quantity, const Yaml& value) {
  using enum Comparison::Relation;
  if (!value.is_mapping()) {
    for (const auto relation : {at_least, at_most})
      comparisons.push_back({relation, Amount(quantity, value)});
    return;
  }
  const std::vector<std::string_view> names{"over", "at_least", "at_most", "under"};
  value.allow_only(names);
  if (value.entries().empty()) value.fail("'{}' needs a bound, as in '{{over: 1}}'", quantity.name);
  for (const Yaml& entry : value.entries()) {
    const auto relation = std::ranges::find(names, entry.key()) - names.begin();
    comparisons.push_back({static_cast<Comparison::Relation>(relation), Amount(quantity, entry)});
  }
}

bool Scope::Comparison::holds(const Job& job, const Partition& partition) const {
  const auto bound = amount.largest_in(partition);
  if (!bound) return false;
  const double has = measure(amount.quantity(), job, partition, RangeEnd::largest).value_or(0);
  switch (relation) {
    case Relation::over: return has > *bound;
    case Relation::at_least: return has >= *bound;
    case Relation::at_most: return has <= *bound;
    case Relation::under: break;
  }
  return has < *bound;
}

// Facts that may be unknown are tested last, so that a job never waits for a fact that cannot
// matter.
std::string_view Scope::Condition::mismatch(const Job& job, const Partition& partition,
                                            const std::string& job_qos) const {
  if (!allows(partitions, partition.name)) return "partition";
  if (!kinds.empty() && !matches_any(kinds, std::string(name_of(job.kind())))) return "kind";
  if (!work_dirs.empty() && !is_within_any(work_dirs, text_of(job.spec().work_dir)))
    return "work_dir";
  for (const Comparison& each : comparisons) {
    if (!each.holds(job, partition)) return each.amount.quantity().name;
  }
  if (!allows(qos, job_qos)) return "qos";
  if (!accounts.empty() && !matches_any(accounts, job.account())) return "account";
  if (!asks_about_user() || matches(job.user())) return {};
  return allows(users, job.user().name) ? "group" : "user";
}

bool Scope::Condition::matches(const User& user) const {
  const auto is_listed = [&](const std::string& group) { return matches_any(groups, group); };
  return allows(users, user.name) &&
         (groups.empty() || std::ranges::any_of(user.groups, is_listed));
}

Scope::Scope(const Yaml& rule) : when_(read(rule, "when")), except_(read(rule, "except")) {
  const auto has_qos = [](const Condition& condition) { return !condition.qos.empty(); };
  asks_about_qos_ = std::ranges::any_of(when_, has_qos) || std::ranges::any_of(except_, has_qos);
}

std::vector<Scope::Condition> Scope::read(const Yaml& rule, std::string_view key) {
  std::vector<Condition> conditions;
  for (const Yaml& item : rule[key].items()) conditions.emplace_back(item);
  if (rule.has(key) && conditions.empty())
    rule[key].fail("'{}' is empty; name what it matches, or remove it", key);
  return conditions;
}

bool Scope::covers(const Job& job, const Partition& partition) const {
  if (when_.empty() && except_.empty()) return true;
  if (!asks_about_qos_) return covers(job, partition, {});
  // A job with several QOS may run under any of them.
  return std::ranges::any_of(job.qos_list(),
                             [&](const std::string& qos) { return covers(job, partition, qos); });
}

bool Scope::covers(const Job& job, const Partition& partition, const std::string& qos) const {
  const auto matches = [&](const Condition& condition) {
    return condition.mismatch(job, partition, qos).empty();
  };
  return (when_.empty() || std::ranges::any_of(when_, matches)) &&
         std::ranges::none_of(except_, matches);
}

std::string Scope::why_not(const Job& job, const Partition& partition) const {
  const std::string qos = asks_about_qos_ ? job.qos_list().front() : "";
  Strings facts;
  for (const Condition& condition : when_) {
    const std::string_view failed = condition.mismatch(job, partition, qos);
    for (const auto& [key, wanted] : condition.as_written) {
      if (key == failed) facts.push_back(fact(key, job, partition) + ", not " + wanted);
    }
  }
  if (!when_.empty() && facts.size() == when_.size()) return "when: " + join(facts, "; ");

  facts.clear();
  for (const Condition& condition : except_) {
    if (!facts.empty() || !condition.mismatch(job, partition, qos).empty()) continue;
    for (const auto& written : condition.as_written)
      facts.push_back(fact(written.first, job, partition));
  }
  return "except: " + join(facts, " and ");
}

bool Scope::depends_on_partition() const {
  const auto names_one = [](const Condition& condition) { return !condition.partitions.empty(); };
  return std::ranges::any_of(when_, names_one) || std::ranges::any_of(except_, names_one);
}

std::string Scope::describe(const Job& job, const Partition& partition,
                            bool wants_partition) const {
  const Condition* matched = nullptr;
  std::string qos;
  for (const std::string& each : asks_about_qos_ ? job.qos_list() : Strings{""}) {
    if (matched != nullptr || !covers(job, partition, each)) continue;
    const auto found = std::ranges::find_if(when_, [&](const Condition& condition) {
      return condition.mismatch(job, partition, each).empty();
    });
    if (found != when_.end()) matched = &*found;
    qos = each;
  }
  Strings facts;
  for (size_t i = 0; matched != nullptr && i < matched->as_written.size(); ++i) {
    const auto& [key, wanted] = matched->as_written[i];
    const std::string value =
        key == "qos" ? qos : matching_value(key, job, matched->groups).value_or(wanted);
    if (key != "partition") facts.push_back(printable(fmt::format("{} {}", key, value)));
  }
  const bool is_by_partition =
      wants_partition || (matched != nullptr && !matched->partitions.empty()) ||
      std::ranges::any_of(except_, [](const Condition& each) { return !each.partitions.empty(); });
  Strings parts;
  if (is_by_partition) parts.push_back("in partition " + partition.name);
  if (!facts.empty()) parts.push_back("with " + join(facts, " and "));
  return join(parts, " ");
}

bool Scope::covers(const User& user) const {
  const auto may_match = [&](const Condition& condition) { return condition.matches(user); };
  const auto always_matches = [&](const Condition& condition) {
    return condition.partitions.empty() && condition.kinds.empty() && condition.work_dirs.empty() &&
           condition.comparisons.empty() && !condition.asks_about_accounting() &&
           condition.matches(user);
  };
  return (when_.empty() || std::ranges::any_of(when_, may_match)) &&
         std::ranges::none_of(except_, always_matches);
}

void Scope::declare(Needs& needs) const {
  for (const auto* conditions : {&when_, &except_}) {
    for (const Condition& condition : *conditions) {
      needs.user = needs.user || condition.asks_about_user();
      needs.defaults = needs.defaults || condition.asks_about_accounting();
      for (const Comparison& each : condition.comparisons)
        needs.sizes |= each.amount.quantity().is_of_nodes;
    }
  }
}

}  // namespace steward::policy
