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
  std::string directory;              ///< Ours if it is empty.
  std::optional<std::string> script;  ///< Its standard input. Otherwise ours, unless a terminal.

  /// Throws if it is any other program.
  void check() const;
};

/// What a client sent to the private controller.
struct Sent {
  std::string packed;  ///< For CapturedJob.
  Strings warnings;    ///< The client's own.
};

/// Runs Slurm's real commands, so that nothing here has to know their options.
class Client {
 public:
  explicit Client(const slurm::ClientSettings& site) : controller_(site) {}

  void await_controller() { controller_.await(); }

  /// These throw, with the command's own complaint, if it sends nothing.
  Sent submit(const Command& command);
  /// scontrol works out `TimeLimit=+10` itself, from the limit that the job has.
  Sent update(const Strings& changes, Number time_limit);

 private:
  Sent capture(const Command& command);
  Strings aimed_at_controller(Strings environment) const;
  std::string run(Strings words);
  const std::string& job_to_update(Number time_limit);

  lab::PrivateController controller_;
  std::map<Number, std::string> jobs_to_update_;
};

}  // namespace steward::workbench
