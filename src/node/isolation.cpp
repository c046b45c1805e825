#include "node/isolation.h"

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

struct Groups {
  resctrl::Settings settings;
  resctrl::SetUp set_up;

  bool are_in_force() const { return set_up.obstacle.empty(); }
};

/// What has not changed since the last job is not said again.
Groups set_up_groups(const ResctrlSource& source) {
  Groups groups;
  if (resctrl::kernel_has_resctrl()) groups.settings = source();
  groups.set_up = resctrl::set_up(groups.settings, NodeState::folder(), resctrl::Intent::insist);
  for (const std::string& change : changes_in(groups.set_up)) log::info("resctrl: {}", change);
  Strings remarks = groups.settings.warnings;
  std::ranges::copy(groups.set_up.plan.warnings, std::back_inserter(remarks));
  if (!groups.are_in_force()) remarks.push_back("jobs run unconfined: " + groups.set_up.obstacle);
  if (resctrl::Record(NodeState::folder()).is_news(join(remarks, "\n"))) {
    for (const std::string& remark : remarks)
      log::write(groups.settings.is_given ? log::Level::error : log::Level::info,
                 "resctrl: " + remark);
  }
  return groups;
}

std::string drain(const std::string& node, const std::exception& cause) {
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
    return source().is_given;
  } catch (const Error&) {
    return true;
  }
}

void start_isolation(const std::string& node, const ResctrlSource& source) {
  forget_gpu_layouts();
  resctrl::Record(NodeState::folder()).is_news("");
  try {
    if (!set_up_groups(source).are_in_force()) return;
    if (const std::string news = health::resume(node, false, kResctrlLeader); !news.empty())
      log::info("{}", news);
  } catch (const std::exception& error) {
    log::error("{}", drain(node, error));
  }
}

bool isolate(const Job& job, const ResctrlSource& source) {
  try {
    const Groups groups = set_up_groups(source);
    const resctrl::Placements placements(NodeState::folder());
    placements.finish(job.node, job.id);  // An earlier run may have had no epilog.
    if (groups.are_in_force())
      placements.add(job.node, job.id, shape_of(job, depends_on_qos(groups.settings)),
                     groups.settings, groups.set_up.machine);
    return true;
  } catch (const std::exception& error) {
    log::error("{}", drain(job.node, error));
    return false;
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
      set_up_groups(source);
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
