#include "node/resctrl/choice.h"

#include <fnmatch.h>

namespace steward::resctrl {
namespace {

bool matches(const Strings& patterns, const std::string& name) {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return pattern == name || fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
         });
}

bool holds(const Condition& when, const JobShape& job) {
  return matches(when.partitions, job.partition) && matches(when.qos, job.qos) &&
         matches(when.accounts, job.account) && when.gpus.has(job.gpus) &&
         when.gpus_per_socket.has(job.most_on_a_socket);
}

}  // namespace

std::string group_for(const JobShape& job, const Settings& settings) {
  if (job.has_whole_node) return "";
  for (const GroupSettings& group : settings.groups) {
    if (group.when && holds(*group.when, job)) return group.name;
  }
  const std::string_view standard = kStandardGroups[std::min<uint64_t>(job.most_on_a_socket, 2)];
  const auto found = std::ranges::find(settings.groups, standard, &GroupSettings::name);
  return found == settings.groups.end() ? "" : found->name;
}

bool depends_on_qos(const Settings& settings) {
  return std::ranges::any_of(
      settings.groups, [](const auto& group) { return group.when && !group.when->qos.empty(); });
}

}  // namespace steward::resctrl
