#include "policy/engine/onboarding.h"

#include "core/os/process.h"

namespace steward::policy {
namespace {

/// sacctmgr parses its arguments further: a comma makes a list, and quotes are stripped.
bool is_plain_name(std::string_view name) {
  return !name.empty() && name.find_first_of(",;=|'\"`\\ \t") == std::string_view::npos &&
         printable(name) == name;
}

std::string argument(std::string_view key, const std::string& name) {
  if (!is_plain_name(name)) throw Error("sacctmgr cannot take the name '{}'", printable(name));
  return fmt::format("{}={}", key, name);
}

}  // namespace

Onboarding Onboarding::read(const Yaml& settings, ConfigFiles& files) {
  const std::string program = settings["sacctmgr"].text_or("sacctmgr");
  Onboarding onboarding{
      .sacctmgr = program.find('/') == std::string::npos ? program : files.resolve(program),
      .timeout = settings["timeout"].duration_or(std::chrono::seconds(30)),
  };
  for (const ListEntry& entry :
       parse_list(files.read(settings["file"], "onboard_map"), "group=account")) {
    for (const std::string_view listed : split(entry.value, ",")) {
      const std::string account = lowercase(trim(listed));
      if (!is_plain_name(account))
        throw Error("{}: {} is not the name of an account", entry.place, excerpt(account));
      onboarding.accounts_by_group.emplace(entry.name, account);
    }
  }
  return onboarding;
}

Strings Onboarding::accounts_for(const Strings& groups) const {
  Strings accounts;
  for (const std::string& group : groups) {
    for (auto [entry, end] = accounts_by_group.equal_range(group); entry != end; ++entry) {
      if (!contains(accounts, entry->second)) accounts.push_back(entry->second);
    }
  }
  return accounts;
}

std::set<Onboarding::Association> Onboarding::associations(const std::string& cluster,
                                                           const std::string& user) const {
  Strings command{sacctmgr,
                  "--noheader",
                  "--parsable2",
                  "show",
                  "associations",
                  argument("cluster", cluster),
                  "format=user,account"};
  if (!user.empty()) command.push_back(argument("user", user));
  const std::string listing = run_program(command, timeout);

  std::set<Association> found;
  for (const std::string_view line : split(listing, "\n")) {
    // An account's own row has no user.
    if (const auto columns = split(line, "|"); columns.size() == 2)
      found.emplace(lowercase(columns[0]), columns[1]);
  }
  return found;
}

void Onboarding::add(const std::string& cluster, const std::string& user,
                     const Strings& accounts) const {
  // They are plain names, as read() has checked.
  run_program({sacctmgr, "--immediate", "add", "user", argument("name", user),
               "account=" + join(accounts, ","), argument("cluster", cluster)},
              timeout);
}

}  // namespace steward::policy
