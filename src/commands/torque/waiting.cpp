#include "commands/torque/waiting.h"

#include <thread>

#include "core/base/duration.h"
#include "core/cli/program.h"
#include "slurm/client/records.h"

namespace steward::torque {

std::optional<int> wait_for(const JobId& id) {
  constexpr Milliseconds kMaxDelay = std::chrono::seconds(20);
  int highest = 0;
  bool is_unreachable = false;
  for (Milliseconds delay(200);; delay = std::min(delay * 5 / 4, kMaxDelay)) {
    try {
      const std::vector<JobRecord> parts = slurm::load_jobs({.id = id});
      if (parts.empty()) return std::nullopt;
      for (const JobRecord& part : parts) {
        if (part.is_over()) highest = std::max(highest, part.exit_status());
      }
      if (std::ranges::all_of(parts, &JobRecord::is_over)) return highest;
      is_unreachable = false;
    } catch (const Error& error) {
      if (!std::exchange(is_unreachable, true)) cli::print_error("{}; still waiting", error.what());
    }
    std::this_thread::sleep_for(delay);
  }
}

}  // namespace steward::torque
