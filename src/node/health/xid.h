#pragma once

#include "node/health/kernel_log.h"

namespace steward::health {

/// An error that NVIDIA's driver has written to the kernel's log.
struct Xid {
  /// The first action that NVIDIA's Xid catalogue gives.
  enum class Action : uint8_t {
    none,         ///< Harmless, or the application's own fault.
    investigate,  ///< Anything else, such as "contact support", and a number that we do not know.
    reset,
    reboot,
  };

  uint64_t number = 0;
  std::string gpu;  ///< Its PCI address, as `0000:3b:00`.
  Action action = Action::investigate;
  KernelMessage message;
};

/// The log's Xids, the oldest first, without those whose GPU has been reset since.
std::vector<Xid> unresolved_xids(const std::vector<KernelMessage>& log);

}  // namespace steward::health
