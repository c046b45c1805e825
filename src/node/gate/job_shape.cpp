#include "node/gate/job_shape.h"

#include <filesystem>

#include "core/base/log.h"
#include "core/os/fork.h"
#include "node/health/node_state.h"
#include "node/resctrl/gpus.h"
#include "node/resctrl/machine.h"
#include "slurm/api/installation.h"
#include "slurm/client/node_jobs.h"
#include "slurm/conf/gres_report.h"

namespace steward::node {
namespace {

std::string layouts_directory() { return health::NodeState::directory() + "/resctrl/gpus"; }

/// Changes whenever a reconfigure could change the GPU layout. Slurm 22.05 does not notify plugins
/// of a reconfigure.
std::string version_of_slurm_files() {
  const std::string conf = slurm::slurm_conf_path();
  std::string version;
  for (const std::string& path : {conf, path_beside(conf, "gres.conf")}) {
    const FileStamp stamp = FileStamp::of(path);
    version += fmt::format("{}.{} ", stamp.changed_seconds, stamp.changed_nanoseconds);
  }
  return version;
}

/// Autodetection can take seconds, so the result is cached. A failure is cached for up to ten
/// minutes.
resctrl::GpuLayout gpu_layout(const std::string& node) {
  const std::string path = layouts_directory() + '/' + node;
  const std::string if_good = version_of_slurm_files() + "good\n";
  const std::string if_failed = fmt::format("failed {}\n", std::time(nullptr) / 600);
  std::string report = resctrl::read_attribute(path) + '\n';
  if (!report.starts_with(if_good) && !report.starts_with(if_failed)) {
    try {
      report = if_good + slurm::ask_slurmd_for_gres(node);
    } catch (const Error& error) {
      log::error("resctrl: cannot find the GPUs' sockets, so every GPU counts on every socket: {}",
                 error.what());
      report = if_failed;
    }
    std::filesystem::create_directories(layouts_directory());
    health::NodeState::save(path, report);
  }
  if (report.find(" Cores=") == std::string::npos) return {report, 1, 1};
  return {report, resctrl::count_sockets(), resctrl::count_cores()};
}

/// Nullopt on 22.05. On 26.05 OVERSUBSCRIBE is NO for ordinary jobs too.
std::optional<bool> has_whole_node() {
  if (const std::string how = environment_or("SLURM_JOB_EXCLUSIVE", ""); !how.empty())
    return how == "NODE" || how == "TOPO";
  if (const std::string how = environment_or("SLURM_JOB_OVERSUBSCRIBE", ""); !how.empty())
    return how == "NO" || how == "TOPO";
  return std::nullopt;
}

/// Runs in a child process, because libslurm may exit or wait for minutes.
slurm::Allocation query_allocation(const Job& job) {
  const std::string answer = run_in_child(
      [&] {
        const slurm::Allocation found = slurm::load_allocation(job.id, job.node);
        return fmt::format("{}\n{}\n{}\n", found.is_exclusive, found.gres, found.qos);
      },
      std::chrono::seconds(30));
  const std::vector<std::string_view> lines = lines_of(answer);
  return {std::string(lines.at(2)), lines[0] == "true", std::string(lines[1])};
}

}  // namespace

resctrl::JobShape shape_of(const Job& job, bool needs_qos) {
  // In a prolog, unlike in a step, this variable describes this node and includes shards and MPS.
  const std::string indexes = environment_or("SLURM_JOB_GPUS", "");
  std::set<uint64_t> gpus;
  for (const std::string_view index : split(indexes, ","))
    gpus.insert(parse_number(index).value_or(UINT64_MAX - gpus.size()));
  const resctrl::GpuLayout layout = gpu_layout(job.node);
  // The variable lists only the last of a job's GPU types, and 24.11 may omit it after a
  // reconfigure.
  const bool may_lack_gpus = layout.types() > (gpus.empty() ? 0 : 1);
  resctrl::JobShape shape{.partition = environment_or("SLURM_JOB_PARTITION", ""),
                          .qos = environment_or("SLURM_JOB_QOS", ""),
                          .account = environment_or("SLURM_JOB_ACCOUNT", ""),
                          .has_whole_node = has_whole_node().value_or(false)};
  if (!has_whole_node() || may_lack_gpus || (needs_qos && shape.qos.empty())) {
    try {
      const slurm::Allocation allocation = query_allocation(job);
      shape.qos = allocation.qos;
      shape.has_whole_node = has_whole_node().value_or(allocation.is_exclusive);
      gpus.merge(resctrl::gpu_indexes_in(allocation.gres));
    } catch (const Error& error) {
      log::error("resctrl: job {}: cannot query slurmctld; using the prolog's variables: {}",
                 job.id, error.what());
    }
  }
  shape.gpus = gpus.size();
  shape.most_on_a_socket = layout.most_on_a_socket(gpus);
  return shape;
}

void forget_gpu_layouts() {
  std::error_code ignored;
  std::filesystem::remove_all(layouts_directory(), ignored);
}

}  // namespace steward::node
