#pragma once

#include "core/base/text.h"
#include "slurm/api/installation.h"
#include "slurm/lab/directory.h"

namespace steward::lab {

/// A private slurmctld with no nodes, and its own key. The only plugin records the requests that
/// arrive. The daemons and their files are removed when this object is destroyed or the process
/// ends.
class PrivateController {
 public:
  /// Forks, so call it before any thread is started. It does not wait for the daemons.
  explicit PrivateController(const slurm::ClientSettings& settings);
  ~PrivateController();
  PrivateController(const PrivateController&) = delete;
  PrivateController& operator=(const PrivateController&) = delete;

  /// Throws if the daemons cannot start.
  void await();

  /// How to run one of Slurm's commands so that it can reach this controller.
  Strings command_for(const Strings& command, const std::string& directory) const;

  std::string slurm_conf() const { return directory_ / "etc/slurm.conf"; }
  std::string capture_file() const { return directory_ / "run/requests"; }
  /// A path for a temporary file, which is removed with the other files.
  std::string scratch_file() const { return directory_ / "run/scratch"; }

 private:
  [[noreturn]] void supervise(const slurm::ClientSettings& settings, const Fd& channel) const;
  void configure(const slurm::ClientSettings& settings, unsigned port) const;

  std::string slurmctld_;
  std::string munged_;  ///< Empty if this host has none, and auth/slurm is used.
  std::string plugins_;
  Directory directory_;
  /// The supervisor reports the result of the start here, and cleans up when this is closed.
  Fd channel_;
  pid_t supervisor_ = 0;
  bool is_ready_ = false;
};

/// The path of one of Slurm's programs, or of munged. Throws, naming the package, if there is none.
std::string require_program(std::string_view name);

}  // namespace steward::lab
