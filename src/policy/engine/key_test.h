#pragma once

#include "policy/engine/job.h"
#include "policy/engine/patterns.h"

namespace steward::policy {

/// A job in one of its partitions, and under one of its QOS.
struct Subject {
  const Job& job;
  const Partition& partition;
  const std::string& qos;
};

/// One key of a condition, with its value.
class KeyTest {
 public:
  /// What the key is about. The tests of a condition run in this order: facts that may be unknown
  /// come last, so that a job never waits for a fact that cannot matter.
  enum class About : uint8_t { partition, job, time, size, qos, account, user, group };

  /// Throws if the value is wrong. The key must be among condition_keys().
  static std::shared_ptr<const KeyTest> read(const Yaml& entry);

  KeyTest(const Yaml& entry, About topic);
  virtual ~KeyTest() = default;

  /// Throws NotYetKnown, or Error if a fact that it needs cannot be had.
  virtual bool holds(const Subject& subject) const = 0;
  /// True if the key is not about users.
  virtual bool may_hold_for(const User& /*user*/) const { return true; }
  /// The job's value; empty if it has none.
  virtual std::string actual(const Subject& subject) const = 0;
  /// What to name in a message about a job for which the test holds.
  virtual std::string matched(const Subject& /*subject*/) const { return wanted; }
  /// Whether the test is about CPUs, GPUs or memory.
  virtual bool reads_node_resources() const { return false; }

  /// Whether the result is the same for all jobs of a user at one moment.
  bool is_about_request() const { return about == About::time || is_about_user(); }
  bool is_about_user() const { return about == About::user || about == About::group; }

  const std::string key;
  const std::string wanted;  ///< As written: `gpu or debug`, `over 1h and at most 1d`.
  const About about;
};

std::vector<std::string_view> condition_keys();

/// For `date`, `weekday` and `hour`; null for any other key.
std::shared_ptr<const KeyTest> read_time_test(const Yaml& entry);

}  // namespace steward::policy
