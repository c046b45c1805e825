// Checks this host's nhc.conf, and the problems that the cluster's nodes report about their copies.
#include <map>

#include "commands/doctor/check.h"
#include "core/model/health_notes.h"
#include "node/health/lint.h"
#include "slurm/client/nodes.h"

namespace steward::commands {
namespace {

std::string nodes_text(const Strings& names) {
  constexpr size_t kMaxNamed = 3;
  if (names.size() <= kMaxNamed) return join(names, ", ");
  return fmt::format("{} and {} more",
                     join(Strings(names.begin(), names.begin() + kMaxNamed), ", "),
                     names.size() - kMaxNamed);
}

}  // namespace

void check_health_checks(const Host& host, Findings& findings) {
  if (!host.config) return;
  const health::Settings& settings = host.config->node.health;
  if (!(settings.is_given || host.setup.runs_steward_health()) || !file_exists(settings.file))
    return;
  const health::Lint lint = health::lint(settings);
  for (const std::string& mistake : lint.mistakes)
    findings.fault(mistake, "correct the line; until then it checks nothing");
  if (findings.all.empty()) findings.ok(settings.file + " is good");
}

void check_node_notices(const Host& host, Findings& findings) {
  if (!host.features.health && !host.setup.runs_steward_health()) return;
  std::vector<NodeRecord> nodes;
  try {
    nodes = slurm::load_nodes();
  } catch (const Error& error) {
    findings.skip(fmt::format("the nodes' warnings cannot be read: {}", error.what()));
    return;
  }
  // The messages contain measured values, so nodes are grouped by the line of nhc.conf.
  struct Group {
    Strings names;
    NodeNotice example;
  };
  std::map<std::string, Group> groups;
  for (const NodeRecord& node : nodes) {
    const NodeNotice notice = NodeNotice::read(node.comment);
    if (notice.is_empty()) continue;
    Group& group = groups[notice.first_problem.substr(0, notice.first_problem.find(' '))];
    if (group.names.empty()) group.example = notice;
    group.names.push_back(node.name);
  }
  for (const auto& [line, group] : groups) {
    const NodeNotice& notice = group.example;
    const std::string fix =
        fmt::format("run steward health --dry-run on {}, and correct the file or repair the nodes",
                    printable(group.names.front()));
    const std::string where = printable(nodes_text(group.names));
    if (notice.invalid_lines > 0) {
      findings.fault(fmt::format("{} on {}: {}", counted(notice.invalid_lines, "invalid line"),
                                 where, printable(notice.first_problem)),
                     fix);
    }
    if (notice.trial_lines > 0) {
      findings.warn(fmt::format("{} on trial and failing on {}, of which only some are drained: {}",
                                counted(notice.trial_lines, "new line"), where,
                                printable(notice.first_problem)),
                    fix);
    }
  }
  if (groups.empty()) findings.ok("no node reports an invalid line, or a new line that fails");
}

}  // namespace steward::commands
