#pragma once

#include <map>

#include "core/model/job_spec.h"
#include "core/os/process.h"
#include "slurm/lab/private_controller.h"

namespace steward::workbench {

/// An sbatch, srun or salloc as a user would run it.
struct Command {
  Strings words;
  Strings environment;
  std::string directory;  ///< If empty, the current directory.
  /// The standard input. By default it is ours, unless that is a terminal.
  std::optional<std::string> script;

  /// Throws if it is any other program.
  void check() const;
};

/// What a client sent to the private controller.
struct Sent {
  std::string packed;  ///< For CapturedJob.
  Strings warnings;    ///< From the client itself.
};

/// Runs Slurm's real commands, so that nothing here has to know their options.
class Client {
 public:
  explicit Client(const slurm::ClientSettings& site) : controller_(site) {}

  void await_controller() { controller_.await(); }

  /// These throw, with the command's error output, if the command sends nothing.
  Sent submit(const Command& command);
  /// scontrol works out `TimeLimit=+10` itself, from the limit that the job has.
  Sent update(const Strings& changes, Number time_limit);

 private:
  Sent capture(const Command& command);
  Strings for_private_controller(Strings environment) const;
  std::string run(Strings words);
  const std::string& job_to_update(Number time_limit);

  lab::PrivateController controller_;
  std::map<Number, std::string> jobs_to_update_;
};

}  // namespace steward::workbench
