#pragma once

#include "policy/engine/amount.h"
#include "policy/engine/rule.h"

namespace steward::policy {

/// A rule's `when` and `except`: which jobs it applies to, in which of their partitions.
class Scope {
 public:
  explicit Scope(const Yaml& rule);

  /// Throws NotYetKnown, or Error if a fact that it needs cannot be had.
  bool covers(const Job& job, const Partition& partition) const;
  /// Whether it could cover some job of this user.
  bool covers(const User& user) const;
  /// For a job outside the scope: the keys that exclude it, with the job's values.
  std::string why_not(const Job& job, const Partition& partition) const;
  /// For a job inside the scope: the facts that match, as in `in partition gpu with account
  /// course-1`. The partition is included only if the scope depends on it or `wants_partition` is
  /// true.
  std::string describe(const Job& job, const Partition& partition,
                       bool wants_partition = false) const;

  /// Whether the rule may not apply in another partition.
  bool depends_on_partition() const;

  void declare(Needs& needs) const;

 private:
  struct Comparison {
    enum class Relation : uint8_t { over, at_least, at_most, under };
    Relation relation;
    Amount amount;

    bool holds(const Job& job, const Partition& partition) const;
  };

  /// Matches when every key that is given does, and a key when any of its patterns does.
  struct Condition {
    Strings partitions;
    Strings kinds;
    Strings accounts;
    Strings qos;
    Strings users;
    Strings groups;
    Strings work_dirs;
    std::vector<Comparison> comparisons;
    /// Each key with its value, for messages.
    std::vector<std::pair<std::string, std::string>> as_written;

    explicit Condition(const Yaml& settings);
    /// The first key that does not match; empty if all do.
    std::string_view mismatch(const Job& job, const Partition& partition,
                              const std::string& job_qos) const;
    bool matches(const User& user) const;
    void read_comparisons(const Quantity& quantity, const Yaml& value);
    bool asks_about_user() const { return !users.empty() || !groups.empty(); }
    bool asks_about_accounting() const { return !accounts.empty() || !qos.empty(); }
  };

  static std::vector<Condition> read(const Yaml& rule, std::string_view key);
  bool covers(const Job& job, const Partition& partition, const std::string& qos) const;

  std::vector<Condition> when_;
  std::vector<Condition> except_;
  bool asks_about_qos_ = false;
};

/// Whether any of the patterns, each a whole name or a glob, matches.
bool matches_any(const Strings& patterns, const std::string& name);

/// Patterns for accounts and QOS, in which Slurm ignores case.
Strings lowercase_all(Strings patterns);

}  // namespace steward::policy
