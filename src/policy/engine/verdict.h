#pragma once

#include <fmt/core.h>

#include <cmath>
#include <string>
#include <vector>

#include "core/model/request.h"

namespace steward::policy {

/// One way in which a job breaks a rule. An update may keep a violation that the job already has:
/// one with the same subject, in the same partition, and of at least the same degree.
struct Violation {
  std::string message;
  Refusal refusal = Refusal::denied;
  std::string subject;
  uint64_t degree = 0;
  bool is_partition_independent = false;
  bool is_temporary = false;
  std::string partition;  ///< Set by the engine.
};

/// The resolution is fine enough that repeated updates cannot raise a ratio unnoticed.
inline uint64_t as_degree(double excess) {
  return excess >= 0x1p50 ? kUnlimited : static_cast<uint64_t>(std::ceil(excess * 1024));
}

/// A rule's answer for a job in one partition. A message says what to type instead; a user's text
/// goes into it only through printable().
class Verdict {
 public:
  static Verdict accept() { return {}; }

  template <class... Args>
  static Verdict reject(fmt::format_string<Args...> format, Args&&... args) {
    Verdict verdict;
    verdict.violations_.push_back({.message = fmt::format(format, std::forward<Args>(args)...)});
    return verdict;
  }

  /// The client is to try again shortly.
  static Verdict wait(std::string message) {
    Verdict verdict;
    verdict.violations_.push_back({.message = std::move(message), .is_temporary = true});
    return verdict;
  }

  Verdict as(Refusal refusal) && { return std::move(*this).with(&Violation::refusal, refusal); }
  /// Tells apart the violations of a rule that has several.
  Verdict about(std::string subject) && {
    return std::move(*this).with(&Violation::subject, std::move(subject));
  }
  /// The size of the violation, for example in minutes or nodes.
  Verdict by(uint64_t degree) && { return std::move(*this).with(&Violation::degree, degree); }
  /// Marks a violation that does not get worse when the job moves to another partition.
  Verdict anywhere() && {
    return std::move(*this).with(&Violation::is_partition_independent, true);
  }

  /// A rule must report all violations, or an old one would hide a new one.
  void add(Verdict other) {
    for (Violation& violation : other.violations_) violations_.push_back(std::move(violation));
  }

  std::vector<Violation> violations() && { return std::move(violations_); }

 private:
  template <class Value>
  Verdict with(Value Violation::* member, Value value) && {
    violations_.back().*member = std::move(value);
    return std::move(*this);
  }

  std::vector<Violation> violations_;
};

}  // namespace steward::policy
