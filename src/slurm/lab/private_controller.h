#pragma once

#include "core/base/text.h"
#include "slurm/api/installation.h"
#include "slurm/lab/directory.h"

namespace steward::lab {

/// A slurmctld and a munged of our own, with no nodes, whose one plugin writes down the requests
/// that it gets. They and their files go when this does, or when the process ends in any way.
class PrivateController {
 public:
  /// Forks, so call it before any thread is started. It does not wait for the daemons.
  explicit PrivateController(const slurm::ClientSettings& site);
  ~PrivateController();
  PrivateController(const PrivateController&) = delete;
  PrivateController& operator=(const PrivateController&) = delete;

  /// Throws if the daemons cannot start.
  void await();

  std::string slurm_conf() const { return directory_ / "etc/slurm.conf"; }
  std::string capture_file() const { return directory_ / "run/requests"; }
  /// A path for a file that is to go with the rest.
  std::string scratch_file() const { return directory_ / "run/scratch"; }

 private:
  [[noreturn]] void keep(const slurm::ClientSettings& site, const Fd& line) const;
  void configure(const slurm::ClientSettings& site, unsigned port) const;

  std::string slurmctld_;
  std::string munged_;
  std::string plugins_;
  Directory directory_;
  Fd line_;  ///< To the keeper, which says on it how the start went, and ends all when it closes.
  pid_t keeper_ = 0;
  bool is_ready_ = false;
};

/// The path of one of Slurm's programs, or of munged. Throws, naming the package, if there is none.
std::string require_program(std::string_view name);

}  // namespace steward::lab
