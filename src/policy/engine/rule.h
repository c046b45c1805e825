#pragma once

#include <memory>

#include "core/config/config_files.h"
#include "policy/engine/draft.h"
#include "policy/engine/verdict.h"

namespace steward::policy {

class Scope;
class Script;
struct Onboarding;

/// The parts of the context that cost something to gather, and so are gathered only on demand.
struct Needs {
  bool user = false;
  bool defaults = false;
  bool sizes = false;    ///< CPUs, GPUs or memory.
  bool scripts = false;  ///< Scripts may read anything, and see every update.
  std::shared_ptr<const Onboarding> onboarding;
  std::optional<BudgetSource> budget;
  std::string recent_use_file;  ///< Empty unless a rule needs RecentUses.
  /// The kinds of job of which each user's totals are needed.
  std::vector<std::shared_ptr<const Scope>> counted;
};

/// A built-in rule reads only memory, and is called from several threads at once. The engine
/// handles partition lists, exemptions, modes and which violations an update may keep.
class Rule {
 public:
  virtual ~Rule() = default;

  /// Changes the job. Called once for each request, before judge().
  virtual void amend(Draft& /*job*/) const {}

  /// Called for each partition that the job may run in; again if a later rule changes the job; and
  /// on an update, for the job as it was too.
  virtual Verdict judge(const Job& /*job*/, const Partition& /*partition*/) const {
    return Verdict::accept();
  }

  /// Called once, when no rule is left to change or refuse the job, if the policy needs a budget.
  virtual void on_acceptance(Draft& /*job*/) const {}

  virtual void declare(Needs& /*needs*/) const {}

  /// Null for a built-in rule.
  virtual const Script* as_script() const { return nullptr; }
};

/// A row in the table of rules.
struct RuleType {
  std::string_view name;
  /// Its own keys, besides those of every rule, separated by spaces.
  std::string_view keys;
  std::unique_ptr<Rule> (*make)(const Yaml& settings, ConfigFiles& files);
  /// The rule never rejects, so a site's `message` is shown when it changes a job.
  bool only_amends = false;
  /// A second rule of this type would repeat the work of the first.
  bool at_most_once = false;
  /// The rule also runs for a job that has no partition, or one that does not exist.
  bool places_jobs = false;
  /// The rule rejects only a job that it cannot change, so its `message` is about the change too.
  bool prefers_to_amend = false;

  bool message_is_note() const { return only_amends || prefers_to_amend; }
};

template <class SomeRule>
std::unique_ptr<Rule> make_rule(const Yaml& settings, ConfigFiles& files) {
  return std::make_unique<SomeRule>(settings, files);
}

std::span<const RuleType* const> rule_types();

}  // namespace steward::policy
