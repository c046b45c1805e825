#pragma once

#include "core/base/text.h"

namespace steward::torque {

/// A job script as people save them: perhaps on Windows, perhaps with no `#!`.
class Script {
 public:
  static constexpr size_t kLargest = size_t{64} << 20;

  struct Directive {
    std::string place;  ///< "file:line".
    Strings words;
  };

  /// Throws if it is empty or no text.
  Script(std::string name, const std::string& bytes);

  const std::string& name() const { return name_; }
  /// Those before the first command, as in Torque. Any others are warned of.
  std::vector<Directive> directives(std::string_view prefix, Strings& warnings) const;
  /// What follows `#!`, if that is there.
  std::string_view interpreter() const;
  /// Whether an `#SBATCH` line seems to name the job.
  bool has_job_name() const;

  /// As sbatch takes it.
  std::string runnable(std::string_view shell) const;
  /// Whether sbatch needs runnable() instead of the original file.
  bool needs_conversion() const { return needs_conversion_; }

 private:
  std::string_view body() const;

  std::string name_;
  std::string text_;
  bool needs_conversion_ = false;
};

}  // namespace steward::torque
