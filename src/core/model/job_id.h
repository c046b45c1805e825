#pragma once

#include <optional>
#include <vector>

#include "core/base/text.h"

namespace steward {

/// The indices of an array's tasks, in order.
class TaskSet {
 public:
  static constexpr uint32_t kLargestIndex = 4'000'000;  ///< Slurm's own limit.

  TaskSet() = default;
  explicit TaskSet(std::vector<uint32_t> indices);
  /// `1-5,8,10-20:2`, or a mask such as `0x3E`, which is how accounting has them.
  static std::optional<TaskSet> parse(std::string_view text);

  const std::vector<uint32_t>& indices() const { return indices_; }
  size_t size() const { return indices_.size(); }
  bool empty() const { return indices_.empty(); }
  bool has(uint32_t index) const { return std::ranges::binary_search(indices_, index); }
  TaskSet shared_with(const TaskSet& other) const;
  enum class Strides : uint8_t { any, none };
  std::string text(Strides strides = Strides::any) const;

 private:
  std::vector<uint32_t> indices_;
};

/// A job, or a part of one, as a user names it.
struct JobId {
  uint32_t number = 0;
  TaskSet tasks;  ///< Empty means all tasks.
  std::optional<uint32_t> component;
  std::string step;

  /// Slurm's `12`, `12_3`, `12_[1-5]`, `12+1` and `12.batch`; Torque's `12[3]` and `12[]`; and any
  /// of them with a `.server`.
  static std::optional<JobId> parse(std::string_view text);

  /// In Slurm's format, without the step.
  std::string text() const;
};

/// The id that newer releases of Slurm give each run, and never use again.
struct Sluid {
  uint64_t value = 0;
  std::string step;

  /// `s` and 13 base-32 digits, perhaps with a step: `sEKNKTV3WPV500.batch`.
  static std::optional<Sluid> parse(std::string_view text);
};

}  // namespace steward
