#pragma once

#include "core/os/file.h"
#include "node/resctrl/plan.h"

// Every change to the kernel's resctrl file system, except for jobs' monitoring groups.
namespace steward::resctrl {

bool kernel_has_resctrl();

/// Finds the mount at any path. A machine can have only one.
std::optional<Mount> find_mount();

/// Throws SystemError.
Mount mount_with(const Settings& settings);
/// Unmounting removes every group, so this does nothing if any group exists.
void unmount_if_unused(const Mount& mount);

/// The lock that the kernel's manual asks all programs to take. It waits two seconds at most.
class KernelLock {
 public:
  explicit KernelLock(const Mount& mount);

  /// Empty if the lock was acquired; otherwise names the process that holds it.
  const std::string& problem() const { return problem_; }

 private:
  Fd root_;
  std::string problem_;
};

/// Writes the complete schemata, and verifies them by reading them back.
void write_schemata(const Machine& machine, const std::string& group, const Schemata& schemata);

/// If the kernel refuses a step, this restores the groups that it has created or changed, and
/// throws. Groups that it has removed stay removed.
void execute(const Plan& plan, const Machine& machine);

}  // namespace steward::resctrl
