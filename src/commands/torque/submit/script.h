#pragma once

#include "core/base/text.h"

namespace steward::torque {

/// A job script. It may have been saved on Windows, or have no `#!` line.
class Script {
 public:
  static constexpr size_t kLargest = size_t{64} << 20;

  struct Directive {
    std::string place;  ///< "file:line".
    Strings words;
  };

  /// Throws if the script is empty, is not text, or has CR-only line ends.
  Script(std::string name, const std::string& bytes);

  const std::string& name() const { return name_; }
  /// The directives before the first command, as in Torque. A later directive adds a warning.
  /// Throws, with the line, for a no-break space or invalid UTF-8 in a directive.
  std::vector<Directive> directives(std::string_view prefix, Strings& warnings) const;
  /// The text after `#!`. Empty if there is no such line.
  std::string_view interpreter() const;
  /// Whether an `#SBATCH` line seems to name the job.
  bool has_job_name() const;

  /// The script in the form that sbatch accepts.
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
