#include "node/isolation.h"

#include <filesystem>

#include "base/forking.h"
#include "base/log.h"
#include "health/marking.h"
#include "health/node_state.h"
#include "node/job_shape.h"
#include "resctrl/filesystem.h"
#include "resctrl/placement.h"
#include "resctrl/record.h"
#include "resctrl/set_up.h"
#include "slurm/nodes.h"

namespace steward::node {
namespace {

using health::NodeState;

resctrl::Settings settings_from(const ResctrlSource& source) {
  return resctrl::kernel_has_resctrl() ? source() : resctrl::Settings();
}

/// What has not changed since the last job is not said again.
resctrl::SetUp set_up_groups(const resctrl::Settings& settings) {
  resctrl::SetUp groups = resctrl::set_up(settings, NodeState::folder(), resctrl::Intent::insist);
  for (const std::string& change : changes_in(groups)) log::info("resctrl: {}", change);
  Strings remarks = settings.warnings;
  std::ranges::copy(groups.plan.warnings, std::back_inserter(remarks));
  if (!groups.obstacle.empty()) remarks.push_back("jobs run unconfined: " + groups.obstacle);
  if (resctrl::Record(NodeState::folder()).is_news(join(remarks, "\n"))) {
    for (const std::string& remark : remarks)
      log::write(settings.is_given ? log::Level::error : log::Level::info, "resctrl: " + remark);
  }
  return groups;
}

/// By this a node is resumed even if the bad file is removed rather than corrected.
std::string drain_note() { return NodeState::folder() + "/resctrl/has-drained"; }

std::string drain(const std::string& node, const std::exception& cause) {
  std::error_code ignored;
  std::filesystem::create_directories(drain_note(), ignored);
  log::error("resctrl: {}", cause.what());
  return health::drain(node, std::string(kResctrlLeader) + printable(cause.what()), false,
                       kResctrlLeader);
}

void sweep(const std::string& node) {
  const resctrl::Placements placements(NodeState::folder());
  for (const resctrl::Placement& each : placements.list()) {
    if (each.node != node) continue;
    const FileStamp before = FileStamp::of(placements.note_of(node, each.job_id));
    // Asking takes time, in which a requeued job may have come back.
    if (has_ended({.id = each.job_id, .restarts = UINT32_MAX, .node = node}) &&
        FileStamp::of(placements.note_of(node, each.job_id)) == before)
      placements.finish(node, each.job_id);
  }
}

}  // namespace

bool uses_resctrl(const ResctrlSource& source) {
  try {
    return source().is_given || file_exists(drain_note());
  } catch (const Error&) {
    return true;
  }
}

void start_isolation(const std::string& node, const ResctrlSource& source) {
  forget_gpu_layouts();
  resctrl::Record(NodeState::folder()).is_news("");
  try {
    const bool is_set_up = set_up_groups(settings_from(source)).obstacle.empty();
    if (!is_set_up && !file_exists(drain_note())) return;
    if (const std::string news = health::resume(node, false, kResctrlLeader); !news.empty())
      log::info("{}", news);
  } catch (const std::exception& error) {
    log::error("{}", drain(node, error));
  }
}

std::optional<std::string> isolate(const Job& job, const ResctrlSource& source) {
  try {
    const resctrl::Settings settings = settings_from(source);
    // This can take seconds, so it comes before the lock.
    const resctrl::JobShape shape =
        settings.is_given ? shape_of(job, depends_on_qos(settings)) : resctrl::JobShape();
    const resctrl::SetUp groups = set_up_groups(settings);
    const resctrl::Placements placements(NodeState::folder());
    placements.finish(job.node, job.id);  // An earlier run may have had no epilog.
    if (groups.obstacle.empty()) placements.add(job.node, job.id, shape, settings, groups.machine);
    return std::nullopt;
  } catch (const std::exception& error) {
    log::error("{}", drain(job.node, error));
    return fmt::format("resctrl: {}", error.what());
  }
}

void end_isolation(const Job& job) {
  resctrl::Placements(NodeState::folder()).finish(job.node, job.id);
}

std::string tend_isolation(const std::string& node, const ResctrlSource& source) {
  const auto work = [&]() -> std::string {
    sweep(node);
    if (!slurm::load_node(node).reason.starts_with(kResctrlLeader)) return "";
    try {
      set_up_groups(source());
    } catch (const std::exception& error) {
      return drain(node, error);
    }
    return health::resume(node, false, kResctrlLeader);
  };
  try {
    return resctrl::kernel_has_resctrl() ? in_child(work, std::chrono::seconds(12)) : "";
  } catch (const Error& error) {
    return fmt::format("resctrl was not looked after: {}", error.what());
  }
}

}  // namespace steward::node
