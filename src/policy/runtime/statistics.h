#pragma once

#include <mutex>

#include "policy/runtime/decision_log.h"
#include "policy/runtime/policy_loader.h"

namespace steward::policy {

/// Counts and times since the controller started, for the whole policy and for each rule.
class Statistics {
 public:
  static constexpr uint64_t kFormatVersion = 1;

  Statistics();

  void count(const Decision& decision, uint64_t nanoseconds);
  std::string to_json(const LoadedPolicy& loaded, DecisionLog::Counts log) const;

  /// The upper ends of the histograms' buckets. One more bucket takes the rest.
  static constexpr std::array<uint64_t, 12> kBucketMicroseconds{
      1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 10'000, 100'000};

  struct Times {
    uint64_t nanoseconds = 0;
    std::array<uint64_t, kBucketMicroseconds.size() + 1> buckets{};

    void add(uint64_t duration);
  };

 private:
  struct RuleCounts {
    std::string name;
    std::array<uint64_t, kOutcomeNames.size()> outcomes{};
    uint64_t edited = 0;
    Mode mode = Mode::enforce;  ///< In the latest decision.
    Times times;
  };

  RuleCounts& counts_of(const std::string& rule, size_t position);

  int64_t started_;
  mutable std::mutex mutex_;
  std::array<uint64_t, kAnswerNames.size()> answers_{};
  Times times_;
  std::vector<RuleCounts> rules_;
};

}  // namespace steward::policy
