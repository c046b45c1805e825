#include "node/scratch/cleanup.h"

#include <filesystem>
#include <random>

#include "core/base/log.h"
#include "node/health/node_state.h"
#include "node/scratch/scratch.h"
#include "slurm/client/nodes.h"

namespace steward::node {
namespace {

using Bases = std::set<std::string>;
using health::NodeState;

/// The epilog may be on its way, as when the job has given a node up.
constexpr time_t kWaitForEpilog = 3600;

std::string file_name(const std::string& node) { return "scratch-bases-" + node; }

Bases remembered_bases(const std::string& node) {
  const std::string text = NodeState::load_lasting(file_name(node));
  const std::vector<std::string_view> lines = split(text, "\n");
  return {lines.begin(), lines.end()};
}

/// Returns the bases of the settings and those that are remembered.
Bases remember(const std::string& node, const Settings& settings) {
  Bases bases = remembered_bases(node);
  const size_t known = bases.size();
  bases.merge(settings.bases());
  if (bases.size() != known) NodeState::save_lasting(file_name(node), join(bases, "\n"));
  return bases;
}

void sweep_own_share(ScratchArea& area, const std::string& node) {
  const auto expiry_of = [&](uint32_t job_id, uint32_t restarts) -> time_t {
    const Job job{.id = job_id, .restarts = restarts, .node = node};
    if (!has_ended(job)) return 0;
    return std::time(nullptr) + (file_exists(job.state_directory()) ? kWaitForEpilog : 0);
  };
  for (const uint32_t job_id : area.sweep(expiry_of))
    std::filesystem::remove_all(Job{.id = job_id, .node = node}.state_directory());
}

/// A node that is down cannot give up its share of a shared base. Each sweep looks at one other
/// node, so together the nodes look at about all, and each asks the controller about only one.
void sweep_for_another_node(const std::string& base, Strings nodes, const std::string& self) {
  std::erase(nodes, self);
  if (nodes.empty()) return;
  const std::string& other = nodes[std::random_device()() % nodes.size()];
  ScratchArea area(base, other);
  if (area.is_empty() || !slurm::load_node(other).is_unreachable) return;
  area.sweep([&](uint32_t job_id, uint32_t restarts) -> time_t {
    const bool is_over = has_ended({.id = job_id, .restarts = restarts, .node = other});
    return is_over ? std::time(nullptr) + kWaitForEpilog : 0;
  });
}

}  // namespace

void remember_bases(const std::string& node, const Settings& settings) {
  if (!settings.scratch.empty()) remember(node, settings);
}

bool has_scratch(const std::string& node, const Settings& settings) {
  return !settings.scratch.empty() || !remembered_bases(node).empty();
}

void sweep(const std::string& node, const Settings& settings) {
  Strings errors;
  for (const std::string& base : remember(node, settings)) {
    try {
      if (!ScratchArea::is_in_use(base)) continue;
      ScratchArea area(base, node);
      sweep_own_share(area, node);
      if (area.is_empty() && !settings.bases().contains(base)) {
        Bases rest = remembered_bases(node);
        rest.erase(base);
        NodeState::save_lasting(file_name(node), join(rest, "\n"));
      }
      sweep_for_another_node(base, area.nodes(), node);
    } catch (const std::exception& error) {
      errors.emplace_back(error.what());
    }
  }
  if (!errors.empty()) throw Error("{}", join(errors, "; "));
}

}  // namespace steward::node
