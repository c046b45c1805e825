#pragma once

#include <chrono>

#include "core/base/calendar.h"
#include "core/base/text.h"
#include "core/os/file.h"

namespace steward::health {

struct KernelMessage {
  uint64_t number = 0;           ///< Counts up from the boot.
  uint64_t microseconds = 0;     ///< Since the boot.
  bool is_from_program = false;  ///< A program of root's wrote it to /dev/kmsg.
  std::string text;

  std::chrono::seconds age() const;
  UnixTime time() const;
  /// For a failure: `12 min ago: TEXT`.
  std::string description() const;
  /// As one line of /dev/kmsg.
  std::string record() const;
};

enum class MachineCheck : uint8_t { corrected, uncorrected };
/// Nullopt unless the message reports an error of a CPU, of memory or of a bus.
std::optional<MachineCheck> machine_check_in(const KernelMessage& message);

/// /dev/kmsg, or $KMSG_FILE.
std::string kernel_log_path();

/// The oldest first.
std::vector<KernelMessage> read_kernel_log();
/// What has been logged since the previous call for this open file. It does not wait.
std::vector<KernelMessage> read_new_messages(const Fd& log);
/// From lines of `priority,number,microseconds,flags;text`.
std::vector<KernelMessage> parse_kernel_log(std::string_view records);

}  // namespace steward::health
