#include "commands/jobinfo/node_faults.h"

#include "core/cli/program.h"
#include "server/client/fleet_columns.h"
#include "server/client/locate.h"
#include "slurm/api/installation.h"
#include "slurm/client/other_cluster.h"

namespace steward::jobinfo {

void NodeFaults::fill_in(JobHistories& jobs) {
  try {
    if (!std::exchange(has_read_settings_, true) && !slurm::uses_other_cluster()) {
      std::optional<ConfigFiles> files =
          server::client_config(find_config(slurm::slurm_conf_path()));
      if (files && files->main().has("fleet")) stewardd_ = server::client_for(files);
    }
    for (JobHistory& job : jobs) {
      for (MeasuredRun& run : job.runs) {
        if (!stewardd_ || run.start == 0 || run.was_refused()) continue;
        const auto query = fleet::TimelineQuery::for_run(run);
        run.node_faults = from_row<std::vector<NodeEvent>>(stewardd_->ask(
            fleet::TimelineQuery::kFaultsPath, row_of(query), std::chrono::seconds(2)));
      }
    }
  } catch (const Error& error) {
    if (std::exchange(stewardd_, std::nullopt))
      cli::print_error("faults of the job's nodes are not shown: {}", error.what());
  }
}

Strings node_fault_texts(const MeasuredRun& run) {
  constexpr size_t kMostNodes = 3;
  Strings nodes;
  Strings texts;
  for (const NodeEvent& fault : run.node_faults) {
    if (contains(nodes, fault.node)) continue;
    nodes.push_back(fault.node);
    if (nodes.size() <= kMostNodes)
      texts.push_back(fmt::format("Node {} {} at {}, while the job ran.", fault.node, fault.text,
                                  time_text(fault.time)));
  }
  if (nodes.size() > kMostNodes)
    texts.push_back(counted(nodes.size() - kMostNodes, "other node") + " had faults too.");
  return texts;
}

}  // namespace steward::jobinfo
