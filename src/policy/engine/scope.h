#pragma once

#include "policy/engine/amount.h"
#include "policy/engine/key_test.h"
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
  /// In any of its partitions.
  bool covers(const Job& job) const;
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

  /// The conditions in words. Equal texts mean equal scopes.
  const std::string& text() const { return text_; }

  // For counting a user's jobs. What a job itself matches stays the same, while the time and the
  // user's groups change. So the two are tested apart.

  /// For one partition and QOS: whether each condition's keys about the job match.
  using Match = std::vector<bool>;
  /// One for each QOS under which the scope could cover the job in this partition.
  std::vector<Match> matches_of(const Job& job, const Partition& partition) const;
  /// Whether the scope covers a job with this match, at the time and for the user of `request`.
  bool covers(const Match& match, const Job& request) const;

 private:
  using Test = std::shared_ptr<const KeyTest>;

  /// Matches when all of its tests hold.
  struct Condition {
    std::vector<Test> as_written;
    std::vector<Test> in_order;  ///< See KeyTest::About.

    explicit Condition(const Yaml& settings);
    /// The first test that does not hold; null if all do.
    const KeyTest* mismatch(const Subject& subject) const;
    /// Only its tests about the request, or only the others.
    bool part_matches(const Subject& subject, bool about_request) const;
    bool asks_about(KeyTest::About about) const;
  };

  static std::vector<Condition> read(const Yaml& rule, std::string_view key);
  bool asks_about(KeyTest::About about) const;
  Strings qos_to_try(const Job& job) const;
  bool covers(const Subject& subject) const;

  std::vector<Condition> when_;
  std::vector<Condition> except_;
  bool asks_about_qos_ = false;
  std::string text_;
};

}  // namespace steward::policy
