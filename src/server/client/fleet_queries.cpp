#include "server/client/fleet_queries.h"

#include <fmt/core.h>

#include "slurm/api/host_list.h"

namespace steward::fleet {

std::string Rollout::progress() const {
  Strings parts{fmt::format("{} done", done.size())};
  const auto add = [&](const Strings& nodes, std::string_view what) {
    if (!nodes.empty())
      parts.push_back(fmt::format("{} {} ({})", nodes.size(), what, slurm::compress_hosts(nodes)));
  };
  add(failed, "failed");
  add(skipped, "skipped");
  add(waiting, is_over() ? "not rebooted" : "waiting");
  return join(parts, ", ") + (phase == Phase::stopped ? "; " + printable(why_stopped) : "");
}

}  // namespace steward::fleet
