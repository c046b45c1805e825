#include "node/scratch/cleanup.h"

#include <filesystem>
#include <random>

#include "core/base/log.h"
#include "node/health/node_state.h"

namespace steward::node {
namespace {

using Bases = std::set<std::string>;
using health::NodeState;

/// Seconds. The epilog may still run, for example after a job has released one of its nodes.
constexpr time_t kWaitForEpilog = 3600;

/// In a job's state directory.
constexpr const char* kBasesFile = "/bases";

std::string file_name(const std::string& node) { return "scratch-bases-" + node; }

Bases remembered_bases(const std::string& node) {
  const std::string text = NodeState::load_persistent(file_name(node));
  const std::vector<std::string_view> lines = split(text, "\n");
  return {lines.begin(), lines.end()};
}

/// Saves the configured bases, and returns them together with the bases that were saved earlier.
Bases remember(const std::string& node, const Settings& settings) {
  Bases bases = remembered_bases(node);
  const size_t known = bases.size();
  bases.merge(settings.bases());
  if (bases.size() != known) NodeState::save_persistent(file_name(node), join(bases, "\n"));
  return bases;
}

void sweep_own_claims(ScratchArea& area, const std::string& node, const ScratchContext& context) {
  const auto expiry_of = [&](uint32_t job_id, uint32_t restarts) -> time_t {
    const Job job{.id = job_id, .restarts = restarts, .node = node};
    if (!context.slurm.has_ended(job)) return 0;
    return context.time.now() + (file_exists(job.state_directory()) ? kWaitForEpilog : 0);
  };
  for (const uint32_t job_id : area.sweep(expiry_of))
    std::filesystem::remove_all(Job{.id = job_id, .node = node}.state_directory());
}

/// A node that is down cannot release its claims on a shared base. Each sweep picks one other node
/// at random, so the nodes together cover nearly all, and each sends the controller only one node
/// query.
void sweep_for_another_node(const std::string& base, Strings nodes, const std::string& self,
                            const ScratchContext& context) {
  std::erase(nodes, self);
  if (nodes.empty()) return;
  const std::string& other = nodes[std::random_device()() % nodes.size()];
  ScratchArea area(base, other, context);
  if (area.is_empty() || !context.slurm.is_unreachable(other)) return;
  area.sweep([&](uint32_t job_id, uint32_t restarts) -> time_t {
    const bool is_over =
        context.slurm.has_ended({.id = job_id, .restarts = restarts, .node = other});
    return is_over ? context.time.now() + kWaitForEpilog : 0;
  });
}

/// A job that timed out has exit code 0 in its epilog, so the controller is asked. Without an
/// answer, the job counts as failed, so that its files are kept.
bool has_failed(const Job& job, const SlurmQueries& slurm) {
  try {
    return job.has_failed || slurm.has_failed(job.id);
  } catch (const Error& error) {
    log::error("job {}: cannot find out how it ended: {}", job.id, error.what());
    return true;
  }
}

}  // namespace

void record_bases(const Job& job, const Settings& settings) {
  write_file(job.state_directory() + kBasesFile, join(settings.bases(), "\n"));
  if (!settings.scratch.empty()) remember(job.node, settings);
}

void release_scratch(const Job& job, const Settings& settings, const ScratchContext& context) {
  const bool keeps = settings.keep_failed.count() > 0 && has_failed(job, context.slurm);
  const time_t keep_until = keeps ? context.time.now() + settings.keep_failed.count() / 1000 : 0;
  for (const std::string& base : job.state_lines(kBasesFile)) {
    try {
      if (ScratchArea::is_in_use(base))
        ScratchArea(base, job.node, context).release(job.id, keep_until);
    } catch (const std::exception& error) {
      log::error("job {}: cannot release its scratch; a later sweep will retry: {}", job.id,
                 error.what());
    }
  }
  std::filesystem::remove_all(job.state_directory());
}

bool has_scratch(const std::string& node, const Settings& settings) {
  return !settings.scratch.empty() || !remembered_bases(node).empty();
}

void sweep(const std::string& node, const Settings& settings, const ScratchContext& context) {
  Strings errors;
  for (const std::string& base : remember(node, settings)) {
    try {
      if (!ScratchArea::is_in_use(base)) continue;
      ScratchArea area(base, node, context);
      sweep_own_claims(area, node, context);
      if (area.is_empty() && !settings.bases().contains(base)) {
        Bases rest = remembered_bases(node);
        rest.erase(base);
        NodeState::save_persistent(file_name(node), join(rest, "\n"));
      }
      sweep_for_another_node(base, area.nodes(), node, context);
    } catch (const std::exception& error) {
      errors.emplace_back(error.what());
    }
  }
  if (!errors.empty()) throw Error("{}", join(errors, "; "));
}

}  // namespace steward::node
