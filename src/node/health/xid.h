#pragma once

#include <set>

#include "node/health/check.h"
#include "node/health/kernel_log.h"

namespace steward::health {

/// An error that NVIDIA's driver has written to the kernel's log.
struct Xid {
  uint64_t number = 0;
  std::string gpu;  ///< Its PCI address, as `0000:3b:00`.
  /// By the first action in NVIDIA's catalogue. An unknown number needs a person.
  FaultClass fault = FaultClass::person;
  KernelMessage message;

  static std::optional<Xid> in(const KernelMessage& message);
};

/// A program of root's logs this, followed by a GPU's address or by `all`.
inline constexpr std::string_view kResetMessage = "steward: reset GPU ";

/// The log's Xids, the oldest first, without those whose GPU has been reset since.
std::vector<Xid> unresolved_xids(const std::vector<KernelMessage>& log);

/// The Xids that fail a check by default. The agent keeps them in a file, so that a prolog does not
/// have to read the kernel's whole log. The file counts only while this object has it locked.
class XidSummary {
 public:
  /// Call this after each message that may change it.
  void update();
  static std::optional<std::vector<Xid>> read();

 private:
  Fd lock_;
};

struct XidRules {
  Milliseconds window = std::chrono::hours(24);  ///< For the Xids that need a person.
  std::optional<std::set<uint64_t>> ignored;     ///< In place of the harmless ones.
};
/// Throws a Failure for the most serious one since the boot.
void require_no_xids(const Call& call, const XidRules& rules);

}  // namespace steward::health
