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

/// Warnings are logged only if they have changed since the last job.
resctrl::SetUp set_up_groups(const resctrl::Settings& settings) {
  resctrl::SetUp groups = resctrl::set_up(settings, NodeState::directory(), resctrl::Intent::force);
  for (const std::string& change : changes_in(groups)) log::info("resctrl: {}", change);
  Strings warnings = settings.warnings;
  std::ranges::copy(groups.plan.warnings, std::back_inserter(warnings));
  if (!groups.why_unconfined.empty())
    warnings.push_back("jobs run unconfined: " + groups.why_unconfined);
  if (resctrl::Record(NodeState::directory()).is_new_message(join(warnings, "\n"))) {
    for (const std::string& warning : warnings)
      log::write(settings.is_given ? log::Level::error : log::Level::info, "resctrl: " + warning);
  }
  return groups;
}

/// This marker lets the node be resumed even if the invalid file is removed instead of corrected.
std::string drain_note() { return NodeState::directory() + "/resctrl/has-drained"; }

std::string last_good_name(const std::string& node) { return "last-good-resctrl-" + node; }

/// Calls `work` with the settings. If that fails, drains the node and returns the cause. If the
/// settings are on trial and the limit allows no more drains, calls `work` with the last good
/// settings instead.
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
    return trials.drain(kResctrlSetting, is_trusted, kResctrlReasonPrefix, error.what());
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
    // The query takes time, and a requeued job may have started here again meanwhile.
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
  resctrl::Record(NodeState::directory()).is_new_message("");
  bool is_set_up = false;
  const auto failure = apply(node, source, limit, [&](const resctrl::Settings& settings) {
    is_set_up = set_up_groups(settings).why_unconfined.empty();
  });
  if (failure || (!is_set_up && !file_exists(drain_note()))) return;
  if (const std::string message = health::resume(node, false, kResctrlReasonPrefix);
      !message.empty())
    log::info("{}", message);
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
    if (groups.why_unconfined.empty())
      placements.add(job.node, job.id, shape, settings, groups.machine);
  });
}

void end_isolation(const Job& job) {
  resctrl::Placements(NodeState::directory()).finish(job.node, job.id);
}

std::string maintain_isolation(const std::string& node, const ResctrlSource& source,
                               health::TrialLimit limit) {
  const auto work = [&]() -> std::string {
    sweep(node);
    if (!slurm::load_node_record(node).reason.starts_with(kResctrlReasonPrefix) &&
        SettingTrials(node, limit).warnings({kResctrlSetting}).empty())
      return "";
    if (const auto failure = apply(node, source, limit, set_up_groups))
      return fmt::format("{} stays drained: {}", node, printable(*failure));
    return health::resume(node, false, kResctrlReasonPrefix);
  };
  try {
    return resctrl::kernel_has_resctrl() ? run_in_child(work, std::chrono::seconds(12)) : "";
  } catch (const Error& error) {
    return fmt::format("cannot sweep or retry the resctrl groups: {}", error.what());
  }
}

}  // namespace steward::node
