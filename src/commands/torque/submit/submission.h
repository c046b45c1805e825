#pragma once

#include <map>

#include "commands/torque/submit/resources.h"
#include "commands/torque/submit/script.h"
#include "core/base/calendar.h"
#include "core/cli/options.h"

namespace steward::torque {

/// For the command line and for `#PBS` lines alike.
std::span<const Option> qsub_options();

/// What qsub was asked for, in Slurm's terms.
class Submission {
 public:
  /// The command line overrides the script, which may be null. An error in the script is thrown
  /// with its file and line.
  Submission(const Arguments& command_line, const Script* script, UnixTime now);

  /// The options for sbatch, or for salloc if the job is interactive.
  Strings options() const;
  const Resources& resources() const { return resources_; }
  /// Empty for the default queue.
  std::string queues() const;
  bool has_name() const { return options_.contains("--job-name"); }

  std::map<std::string, std::string> variables;  ///< To add to the environment.
  Strings script_arguments;
  Text shell;
  bool is_interactive = false;
  bool blocks = false;
  bool is_silent = false;
  Strings warnings;

 private:
  void apply_directive(const Script::Directive& directive);
  void apply(const Arguments::Given& option);
  bool apply_to_job(std::string_view name, const std::string& value);
  void apply_variables(std::string_view list);
  void apply_attributes(std::string_view list);
  void apply_attribute(const std::string& name, const std::string& value);
  void apply_extension(std::string_view text);
  void add_streams(Strings& options) const;
  void warn(std::string_view warning) { warnings.push_back(place_ + std::string(warning)); }

  UnixTime now_;
  std::string place_;  ///< "file:line: " of the current directive.
  std::map<std::string, std::string> options_;
  Resources resources_;
  Text group_;
  Text output_;
  Text errors_;
  Text joining_;
  std::optional<bool> may_requeue_;
};

}  // namespace steward::torque
