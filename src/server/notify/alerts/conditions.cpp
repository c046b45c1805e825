#include "server/notify/alerts/conditions.h"

#include "core/base/hash.h"
#include "core/model/health_notes.h"
#include "slurm/api/host_list.h"
#include "slurm/client/nodes.h"

namespace steward::notify {
namespace {

/// A cause without its node's name and without any word that has a digit, so that `/tmp has 980M
/// free` and `/tmp has 1.2G free` are one cause.
std::string kind_of_cause(const Condition& condition) {
  Strings words;
  const std::string cause = replaced(condition.cause, condition.name, "0");
  for (const std::string_view word : split(cause, " "))
    words.emplace_back(word.find_first_of("0123456789") == std::string_view::npos ? word : "#");
  return join(words, " ");
}

void add_node(Conditions& conditions, Condition node) {
  const std::string key = fmt::format("{} {:x}", node.name, stable_hash(kind_of_cause(node)));
  conditions.emplace(key, std::move(node));
}

Facts facts_of_group(const std::vector<Condition>& nodes) {
  constexpr size_t kMostCauses = 5;
  std::map<std::string, Strings> by_cause;
  Strings all;
  for (const auto& [name, cause] : nodes) {
    by_cause[cause].push_back(name);
    all.push_back(name);
  }
  Facts facts{{counted(all.size(), "node"), slurm::compress_hosts(all)}};
  for (const auto& [cause, names] : by_cause) {
    if (facts.size() > kMostCauses) {
      facts.push_back(
          {"Reason", fmt::format("and {} more like these", by_cause.size() - kMostCauses)});
      break;
    }
    facts.push_back({"Reason", by_cause.size() == 1
                                   ? cause
                                   : fmt::format("{}: {}", slurm::compress_hosts(names), cause)});
  }
  return facts;
}

/// A table for each cause, with the most common first.
Notice notice_of_nodes(Topic topic, const std::vector<Condition>& nodes) {
  constexpr size_t kMostGroups = 50;
  std::map<std::string, std::vector<Condition>> by_kind;
  Strings names;
  for (const Condition& node : nodes) {
    by_kind[kind_of_cause(node)].push_back(node);
    names.push_back(node.name);
  }
  std::vector<std::vector<Condition>> groups;
  groups.reserve(by_kind.size());
  for (auto& [kind, group] : by_kind) groups.push_back(std::move(group));
  std::ranges::sort(groups, std::greater(),
                    [](const auto& group) { return std::tuple(group.size(), group[0].name); });
  for (; groups.size() > kMostGroups; groups.pop_back())
    std::ranges::move(groups.back(), std::back_inserter(groups[kMostGroups - 1]));

  const std::string which = names.size() == 1 ? "Node " + names[0] : counted(names.size(), "node");
  const std::string cause = by_kind.size() == 1 ? std::string(truncate(nodes[0].cause, 120))
                                                : counted(by_kind.size(), "cause");
  const bool is_drain = topic == Topic::drain;
  Notice notice{
      .topic = topic,
      .subject = fmt::format("{} {}: {}", which,
                             is_drain ? "out of service" : "with an invalid nhc.conf", cause),
      .paragraphs = {is_drain ? "These nodes are drained or down. 'sinfo -R' shows which still are."
                              : "These nodes cannot run some of their health checks. 'steward "
                                "health' on a node lists the lines."},
      .details = {{"nodes", slurm::compress_hosts(names)}}};
  for (const auto& group : groups) notice.tables.push_back(facts_of_group(group));
  return notice;
}

}  // namespace

Conditions drained_nodes(const Inventory& inventory) {
  constexpr std::array kOutOfService{NodeClass::draining, NodeClass::drained, NodeClass::down};
  Conditions found;
  for (const NodeRecord& node : inventory.nodes) {
    if (contains(kOutOfService, node.kind) && !node.reason.empty())
      add_node(found, {node.name, node.reason});
  }
  return found;
}

Conditions nodes_with_invalid_checks(const Inventory& inventory) {
  Conditions found;
  for (const NodeRecord& node : inventory.nodes) {
    if (const NodeNotice notice = NodeNotice::read(node.comment); notice.invalid_lines > 0)
      add_node(found, {node.name, notice.first_problem});
  }
  return found;
}

Conditions failing_tasks(const std::map<std::string, std::string>& errors) {
  Conditions found;
  for (const auto& [task, error] : errors) {
    // The other tasks' errors vary while their cause stays the same.
    const bool is_new_with_each_text = task == "reload" || task == "disputes";
    found[is_new_with_each_text ? fmt::format("{} {:x}", task, stable_hash(error)) : task] = {
        task, error};
  }
  return found;
}

Conditions broken_policy(const std::string& error, bool has_last_good) {
  if (error.empty()) return {};
  const char* effect = has_last_good ? "The last good policy stays in force."
                                     : "No policy is in force, so only root can submit jobs.";
  return {{fmt::format("{:x}", stable_hash(effect + error)), {effect, error}}};
}

Notice notice_of(Topic topic, const std::vector<Condition>& conditions) {
  if (topic == Topic::drain || topic == Topic::health) return notice_of_nodes(topic, conditions);
  Notice notice{.topic = topic};
  if (topic == Topic::policy) {
    notice.subject = "slurmctld cannot load the submit policy";
    notice.paragraphs = {conditions[0].name};
    for (const std::string_view line : lines_of(conditions[0].cause))
      notice.paragraphs.emplace_back(line);
    notice.details = {{"error", conditions[0].cause}};
    return notice;
  }
  Strings tasks;
  Facts& errors = notice.tables.emplace_back();
  for (const auto& [task, error] : conditions) {
    tasks.push_back(task);
    errors.push_back({task, error});
    notice.details[task] = error;
  }
  notice.subject = "stewardd has a problem: " + join(tasks, ", ");
  notice.paragraphs = {"stewardd keeps trying, and continues when the cause is gone."};
  return notice;
}

std::optional<Notice> notice_of_recovery(Topic topic) {
  if (topic == Topic::drain) return std::nullopt;
  std::string subject = "stewardd works again";
  if (topic == Topic::policy) subject = "The submit policy is valid again";
  if (topic == Topic::health) subject = "nhc.conf is valid again on all nodes";
  return Notice{.topic = topic,
                .subject = subject,
                .paragraphs = {subject + '.'},
                .details = {{"recovered", "yes"}}};
}

}  // namespace steward::notify
