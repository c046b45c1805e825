#pragma once

#include "core/os/file.h"
#include "node/resctrl/plan.h"

// All that changes the kernel's resctrl, but for jobs' monitoring groups.
namespace steward::resctrl {

bool kernel_has_resctrl();

/// Wherever it is: there can be only one.
std::optional<Mount> find_mount();

/// Throws SystemError.
Mount mount_with(const Settings& settings);
/// Unless somebody has begun to use it, as unmounting removes every group.
void unmount_if_unused(const Mount& mount);

/// The lock that the kernel's manual asks all programs to take. It waits two seconds at most.
class KernelLock {
 public:
  explicit KernelLock(const Mount& mount);

  /// Empty if it is held; otherwise says who has it.
  const std::string& trouble() const { return trouble_; }

 private:
  Fd root_;
  std::string trouble_;
};

/// Writes them whole, and reads them back.
void write_schemata(const Machine& machine, const std::string& group, const Schemata& schemata);

/// If the kernel refuses a part after all, it undoes the others and throws.
void carry_out(const Plan& plan, const Machine& machine);

}  // namespace steward::resctrl
