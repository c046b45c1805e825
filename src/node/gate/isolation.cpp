#include "node/gate/isolation.h"

#include <filesystem>

#include "core/base/log.h"
#include "core/os/fork.h"
#include "node/gate/job_shape.h"
#include "node/gate/slurm_queries.h"
#include "node/health/marking.h"
#include "node/health/node_state.h"
#include "node/resctrl/filesystem.h"
#include "node/resctrl/placement.h"
#include "node/resctrl/record.h"
#include "node/resctrl/set_up.h"
#include "slurm/client/nodes.h"

namespace steward::node {
namespace {

using health::NodeState;

/// What has not changed since the last job is not said again.
resctrl::SetUp set_up_groups(const resctrl::Settings& settings) {
  resctrl::SetUp groups =
      resctrl::set_up(settings, NodeState::directory(), resctrl::Intent::insist);
  for (const std::string& change : changes_in(groups)) log::info("resctrl: {}", change);
  Strings remarks = settings.warnings;
  std::ranges::copy(groups.plan.warnings, std::back_inserter(remarks));
  if (!groups.obstacle.empty()) remarks.push_back("jobs run unconfined: " + groups.obstacle);
  if (resctrl::Record(NodeState::directory()).is_news(join(remarks, "\n"))) {
    for (const std::string& remark : remarks)
      log::write(settings.is_given ? log::Level::error : log::Level::info, "resctrl: " + remark);
  }
  return groups;
}

/// By this a node is resumed even if the bad file is removed rather than corrected.
std::string drain_note() { return NodeState::directory() + "/resctrl/has-drained"; }

std::string last_good_name(const std::string& node) { return "last-good-resctrl-" + node; }

/// Does the work with the settings. If that fails, drains the node and returns the cause; but where
/// the settings are on trial and the limit is reached, does it with the last that worked.
std::optional<std::string> apply(const std::string& node, const ResctrlSource& source,
                                 health::TrialLimit limit,
                                 const std::function<void(const resctrl::Settings&)>& work) {
  const SettingTrials trials(node, limit);
  std::optional<ConfigFiles> last_good;
  ConfigFiles files = source();
  const auto drain = [&](const std::exception& error, bool is_trusted) {
    std::error_code ignored;
    std::filesystem::create_directories(drain_note(), ignored);
    log::error("resctrl: {}", error.what());
    return trials.drain(kResctrlSetting, is_trusted, kResctrlLeader, error.what());
  };
  try {
    const bool has_resctrl = resctrl::kernel_has_resctrl();
    work(has_resctrl ? resctrl::Settings::read(files) : resctrl::Settings());
    if (has_resctrl) NodeState::save_last_good(last_good_name(node), files);
    trials.forget_failure(kResctrlSetting);
    return std::nullopt;
  } catch (const std::exception& error) {
    last_good = NodeState::load_last_good(last_good_name(node));
    if (drain(error, !last_good || NodeState::is_last_good(last_good_name(node), files)))
      return fmt::format("resctrl: {}", error.what());
  }
  try {
    if (last_good) work(resctrl::Settings::read(*last_good));
    return std::nullopt;
  } catch (const std::exception& error) {
    drain(error, true);
    return fmt::format("resctrl: {}", error.what());
  }
}

void sweep(const std::string& node) {
  const resctrl::Placements placements(NodeState::directory());
  for (const resctrl::Placement& each : placements.list()) {
    if (each.node != node) continue;
    const FileStamp before = FileStamp::of(placements.note_of(node, each.job_id));
    // Asking takes time, in which a requeued job may have come back.
    if (real_slurm().has_ended({.id = each.job_id, .restarts = UINT32_MAX, .node = node}) &&
        FileStamp::of(placements.note_of(node, each.job_id)) == before)
      placements.finish(node, each.job_id);
  }
}

}  // namespace

bool uses_resctrl(const ResctrlSource& source) {
  try {
    ConfigFiles files = source();
    return resctrl::Settings::read(files).is_given || file_exists(drain_note());
  } catch (const Error&) {
    return true;
  }
}

void start_isolation(const std::string& node, const ResctrlSource& source,
                     health::TrialLimit limit) {
  forget_gpu_layouts();
  resctrl::Record(NodeState::directory()).is_news("");
  bool is_set_up = false;
  const auto failure = apply(node, source, limit, [&](const resctrl::Settings& settings) {
    is_set_up = set_up_groups(settings).obstacle.empty();
  });
  if (failure || (!is_set_up && !file_exists(drain_note()))) return;
  if (const std::string news = health::resume(node, false, kResctrlLeader); !news.empty())
    log::info("{}", news);
}

std::optional<std::string> isolate(const Job& job, const ResctrlSource& source,
                                   health::TrialLimit limit) {
  return apply(job.node, source, limit, [&](const resctrl::Settings& settings) {
    // This can take seconds, so it comes before the lock.
    const resctrl::JobShape shape =
        settings.is_given ? shape_of(job, depends_on_qos(settings)) : resctrl::JobShape();
    const resctrl::SetUp groups = set_up_groups(settings);
    const resctrl::Placements placements(NodeState::directory());
    placements.finish(job.node, job.id);  // An earlier run may have had no epilog.
    if (groups.obstacle.empty()) placements.add(job.node, job.id, shape, settings, groups.machine);
  });
}

void end_isolation(const Job& job) {
  resctrl::Placements(NodeState::directory()).finish(job.node, job.id);
}

std::string tend_isolation(const std::string& node, const ResctrlSource& source,
                           health::TrialLimit limit) {
  const auto work = [&]() -> std::string {
    sweep(node);
    if (!slurm::load_node_record(node).reason.starts_with(kResctrlLeader) &&
        SettingTrials(node, limit).warnings({kResctrlSetting}).empty())
      return "";
    if (const auto failure = apply(node, source, limit, set_up_groups))
      return fmt::format("{} stays drained: {}", node, printable(*failure));
    return health::resume(node, false, kResctrlLeader);
  };
  try {
    return resctrl::kernel_has_resctrl() ? run_in_child(work, std::chrono::seconds(12)) : "";
  } catch (const Error& error) {
    return fmt::format("resctrl was not looked after: {}", error.what());
  }
}

}  // namespace steward::node
