#include "commands/check/policy_names.h"

#include <algorithm>

#include "core/os/unix_users.h"
#include "policy/engine/scope.h"

namespace steward::commands {
namespace {

class Search {
 public:
  Search(ConfigFiles& files, const slurm::SlurmConf& conf) : files_(files), conf_(conf) {
    for (const slurm::SlurmConf::Line& line : conf.lines) {
      if (line[0].is("PartitionName") && lowercase(line[0].value) != "default")
        partitions_.push_back(line[0].value);
    }
  }

  void in_conditions(const Yaml& owner, bool accepts_aliases = false) {
    for (const char* key : {"when", "except"}) {
      for (const Yaml& condition : owner[key].items()) {
        if (!accepts_aliases) partition_patterns_in(condition);
        users_and_groups_in(condition);
      }
    }
  }

  void in_rule(const Yaml& rule) {
    const std::string type = rule["use"].text();
    // These rules also see jobs whose partition does not exist, and can replace such an alias with
    // a real name.
    const bool accepts_aliases =
        type == "lua" || (type == "route" && rule["override"].flag_or(false));
    in_conditions(rule, accepts_aliases);
    if (type == "route") partitions_in(rule["to"], "so no job can be routed there", true);
    if (type == "set")
      partitions_in(rule["set"]["partition"], "so no job can be moved there", true);
    if (type == "add_partitions") partitions_in(rule["partitions"], "so it is never added");
    if (type == "gpu_features") partitions_in(rule["sharp_partitions"], "so this never matches");
    if (type == "restrict_interactive") {
      for (const ListEntry& entry :
           parse_list(files_.read(rule["file"], "interactive_partitions"), "partition=minutes")) {
        if (entry.name != "DEFAULT" && entry.name != "__debug__" &&
            !contains(partitions_, entry.name))
          found.push_back({no_partition(entry.place, entry.name, "so this never matches")});
      }
    }
  }

  /// A price may be for a partition that no longer exists, so only a likely typo is reported.
  void in_price(const Yaml& price) {
    for (const Yaml& item : price["partition"].items()) {
      const std::string name = item.text();
      if (!contains(partitions_, name) && nearest(name, {partitions_.begin(), partitions_.end()}))
        found.push_back({no_partition(place_of(item), name, "so no new job pays this price")});
    }
  }

  std::vector<UnknownName> found;

 private:
  std::string place_of(const Yaml& value) const {
    return fmt::format("{}:{}", files_.main_path(), value.line());
  }

  std::string no_partition(std::string_view place, const std::string& name,
                           std::string_view consequence) const {
    const auto guess = nearest(name, {partitions_.begin(), partitions_.end()});
    return fmt::format("{}: {} has no partition {}, {}{}", place, conf_.path, excerpt(name),
                       consequence, guess ? fmt::format("; did you mean '{}'?", *guess) : "");
  }

  void partitions_in(const Yaml& names, std::string_view consequence, bool refuses_jobs = false) {
    for (const Yaml& item : names.items()) {
      const std::string list = item.text();
      for (const std::string_view name : split(list, ",")) {
        if (!contains(partitions_, name))
          found.push_back(
              {no_partition(place_of(item), std::string(name), consequence), refuses_jobs});
      }
    }
  }

  void partition_patterns_in(const Yaml& condition) {
    for (const Yaml& item : condition["partition"].items()) {
      const policy::Patterns pattern(item, policy::Patterns::Style::names);
      if (std::ranges::none_of(partitions_,
                               [&](const std::string& name) { return pattern.matches(name); }))
        found.push_back({no_partition(place_of(item), item.text(), "so this never matches")});
    }
  }

  void users_and_groups_in(const Yaml& condition) {
    for (const std::string_view kind : {"user", "group"}) {
      for (const Yaml& item : condition[kind].items()) {
        const std::string name = item.text();
        if (name.find_first_of("*?[") != std::string::npos || policy::Patterns::is_regex(name) ||
            (kind == "user" ? find_user(name).has_value() : find_group(name).has_value()))
          continue;
        found.push_back({fmt::format("{}: this host knows no {} {}, so this never matches",
                                     place_of(item), kind, excerpt(name))});
      }
    }
  }

  ConfigFiles& files_;
  const slurm::SlurmConf& conf_;
  Strings partitions_;
};

}  // namespace

std::vector<UnknownName> unknown_names(ConfigFiles& files, const slurm::SlurmConf& conf) {
  Search search(files, conf);
  for (const Yaml& rule : files.main()["policy"]["rules"].items()) search.in_rule(rule);
  for (const Yaml& action : files.main()["usage"]["actions"].items()) search.in_conditions(action);
  for (const Yaml& price : files.main()["billing"]["prices"].items()) search.in_price(price);
  return std::move(search.found);
}

}  // namespace steward::commands
