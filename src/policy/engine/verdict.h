#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "core/model/request.h"

namespace steward::policy {

/// One thing wrong with a job. An update may keep an objection that the job has already: one with
/// the same subject, in the same partition, and of no smaller degree.
struct Objection {
  std::string message;
  Refusal refusal = Refusal::denied;
  std::string subject;
  uint64_t degree = 0;
  bool holds_anywhere = false;
  bool is_temporary = false;
  std::string partition;  ///< Set by the engine.
};

/// A rule's answer for a job in one partition. A message says what to type instead; a user's text
/// goes into it only through printable().
class Verdict {
 public:
  static Verdict accept() { return {}; }

  template <class... Args>
  static Verdict reject(fmt::format_string<Args...> format, Args&&... args) {
    Verdict verdict;
    verdict.objections_.push_back({.message = fmt::format(format, std::forward<Args>(args)...)});
    return verdict;
  }

  /// The client is to try again shortly.
  static Verdict wait(std::string message) {
    Verdict verdict;
    verdict.objections_.push_back({.message = std::move(message), .is_temporary = true});
    return verdict;
  }

  Verdict as(Refusal refusal) && { return std::move(*this).with(&Objection::refusal, refusal); }
  /// Tells apart the objections of a rule that has several.
  Verdict about(std::string subject) && {
    return std::move(*this).with(&Objection::subject, std::move(subject));
  }
  /// How bad it is: minutes, nodes.
  Verdict by(uint64_t degree) && { return std::move(*this).with(&Objection::degree, degree); }
  /// Moving the job to another partition makes it no worse.
  Verdict anywhere() && { return std::move(*this).with(&Objection::holds_anywhere, true); }

  /// A rule reports all that is wrong, or an old objection would hide a new one.
  void add(Verdict other) {
    for (Objection& objection : other.objections_) objections_.push_back(std::move(objection));
  }

  std::vector<Objection> objections() && { return std::move(objections_); }

 private:
  template <class Value>
  Verdict with(Value Objection::* member, Value value) && {
    objections_.back().*member = std::move(value);
    return std::move(*this);
  }

  std::vector<Objection> objections_;
};

}  // namespace steward::policy
