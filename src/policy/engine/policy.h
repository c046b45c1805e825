#pragma once

#include "core/config/section.h"
#include "policy/engine/scope.h"

namespace steward::policy {

/// A rule with the keys that every rule takes.
struct ConfiguredRule {
  const RuleType* type;
  std::string name;
  Scope scope;
  Mode mode;
  std::string message;
  bool accepts_on_error;
  std::unique_ptr<const Rule> rule;
  Strings step_names;  ///< The rule's name, or a name for each module of a script.
};

extern const Section kPolicySection;

/// The `policy` section of steward.yaml, compiled. It never changes, so any thread may use it.
struct Policy {
  static constexpr size_t kMostRules = 1000;

  std::vector<ConfiguredRule> rules;
  std::string log_path;
  std::string stats_path;
  Needs needs;
  bool enforces_sizes = false;
  size_t step_count = 0;

  /// Throws an Error with a line for each rule that is wrong.
  static Policy load(ConfigFiles& files);

  /// False if all rules are in shadow mode.
  bool affects_jobs() const;
};

}  // namespace steward::policy
