#include "commands/commands.h"
#include "core/os/unix_users.h"
#include "policy/engine/onboarding.h"
#include "policy/engine/policy.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

using policy::Onboarding;

Strings mapped_users(const Onboarding& onboarding) {
  Strings groups;
  for (const auto& [group, account] : onboarding.accounts_by_group) groups.push_back(group);
  return members_of(groups);
}

/// Reports a failure and returns false, so that the other users are still added.
bool add(const Onboarding& onboarding, const std::string& cluster,
         const Onboarding::Association& association) {
  try {
    onboarding.add(cluster, association);
    fmt::print("added {} to {}\n", association.first, association.second);
    return true;
  } catch (const Error& error) {
    fmt::print(stderr, "steward: cannot add {} to {}: {}\n", printable(association.first),
               association.second, error.what());
    return false;
  }
}

}  // namespace

int onboard(const std::string& config, const Strings& users, bool dry_run) {
  ConfigFiles files(config);
  const policy::Policy policy = policy::Policy::load(files);
  const auto rule = std::ranges::find(policy.rules, "auto_onboard",
                                      [](const auto& each) { return each.type->name; });
  if (rule == policy.rules.end())
    throw Error(
        "{} has no auto_onboard rule, so it does not say which groups belong in which accounts",
        config);

  const Onboarding& onboarding = *policy.needs.onboarding;
  const std::string cluster = slurm::client_settings().cluster;
  const std::set<Onboarding::Association> existing = onboarding.associations(cluster);
  bool all_went_well = true;
  size_t missing = 0;
  for (const std::string& name : users.empty() ? mapped_users(onboarding) : users) {
    const auto found = find_user(name);
    if (!found) {
      fmt::print(stderr, "steward: there is no user '{}'\n", printable(name));
      // A group may still list someone who has left.
      all_went_well = all_went_well && users.empty();
      continue;
    }
    const policy::User user{.name = name, .groups = groups_of(*found)};
    if (!rule->scope.covers(user)) continue;
    for (const std::string& account : onboarding.accounts_for(user.groups)) {
      if (existing.contains({lowercase(name), account})) continue;
      ++missing;
      if (dry_run) {
        fmt::print("would add {} to {}\n", printable(name), account);
      } else if (!add(onboarding, cluster, {name, account})) {
        all_went_well = false;
      }
    }
  }
  if (missing == 0 && all_went_well) fmt::print("All users are already in their accounts.\n");
  return all_went_well ? 0 : 1;
}

}  // namespace steward::commands
