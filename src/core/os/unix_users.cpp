#include "core/os/unix_users.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <map>
#include <set>

#include "core/base/duration.h"
#include "core/base/error.h"

namespace steward {
namespace {

/// Calls one of the get..._r functions, with a buffer that grows until the entry fits.
template <class Key, class Entry>
bool look_up(int (*get)(Key, Entry*, char*, size_t, Entry**), Key key, Entry& entry,
             std::string& buffer) {
  constexpr size_t kLargestEntry = size_t{64} << 20;
  for (buffer.resize(4096);; buffer.resize(buffer.size() * 4)) {
    Entry* found = nullptr;
    const int error = get(key, &entry, buffer.data(), buffer.size(), &found);
    if (error == 0 || error == ENOENT || error == ESRCH) return found != nullptr;
    if (error != ERANGE || buffer.size() >= kLargestEntry) {
      throw Error("cannot query the user database: {}", errno_text(error));
    }
  }
}

template <class Key>
std::optional<UnixUser> look_up_user(int (*get)(Key, passwd*, char*, size_t, passwd**), Key key) {
  passwd entry{};
  std::string buffer;
  if (!look_up(get, key, entry, buffer)) return std::nullopt;
  return UnixUser{entry.pw_name, entry.pw_uid, entry.pw_gid, entry.pw_dir};
}

}  // namespace

std::optional<UnixUser> find_user(uid_t uid) { return look_up_user(getpwuid_r, uid); }

std::optional<UnixUser> find_user(const std::string& name) {
  return look_up_user(getpwnam_r, name.c_str());
}

std::string user_name_or_number(uid_t uid) {
  const auto user = find_user(uid);
  return user ? user->name : std::to_string(uid);
}

std::optional<gid_t> find_group(const std::string& name) {
  group entry{};
  std::string buffer;
  return look_up(getgrnam_r, name.c_str(), entry, buffer) ? std::optional(entry.gr_gid)
                                                          : std::nullopt;
}

const std::string& cached_user_name(uid_t uid) {
  static thread_local std::map<uid_t, std::string> names;
  std::string& name = names[uid];
  // The directory server may have been down, so a failed lookup is retried later.
  static thread_local std::map<uid_t, Clock::time_point> retries;
  if (!name.empty() && (!retries.contains(uid) || Clock::now() < retries[uid])) return name;
  try {
    name = user_name_or_number(uid);
  } catch (const Error&) {
    name = std::to_string(uid);
  }
  retries.erase(uid);
  if (parse_number(name)) retries[uid] = Clock::now() + std::chrono::minutes(5);
  return name;
}

const std::string& cached_group_name(gid_t gid) {
  static thread_local std::map<gid_t, std::string> names;
  std::string& name = names[gid];
  if (!name.empty()) return name;
  group entry{};
  std::string buffer;
  try {
    return name = look_up(getgrgid_r, gid, entry, buffer) ? entry.gr_name : std::to_string(gid);
  } catch (const Error&) {
    return name = std::to_string(gid);
  }
}

uid_t uid_of(const std::string& name_or_number) {
  if (const auto user = find_user(name_or_number)) return user->uid;
  const auto number = parse_number(name_or_number);
  if (!number || *number >= 0xfffffffe) throw Error("there is no user {}", excerpt(name_or_number));
  return static_cast<uid_t>(*number);
}

Strings groups_of(const UnixUser& user) {
  int count = 64;
  std::vector<gid_t> ids(static_cast<size_t>(count));
  while (getgrouplist(user.name.c_str(), user.gid, ids.data(), &count) < 0) {
    if (static_cast<size_t>(count) <= ids.size())
      throw Error("cannot list the groups of {}", user.name);
    ids.resize(static_cast<size_t>(count));
  }
  ids.resize(static_cast<size_t>(count));

  Strings names;
  group entry{};
  std::string buffer;
  for (const gid_t id : ids) {
    if (look_up(getgrgid_r, id, entry, buffer)) names.emplace_back(entry.gr_name);
  }
  return names;
}

void switch_to_user(const UnixUser& user) {
  checked(initgroups(user.name.c_str(), user.gid), "cannot switch to user", user.name);
  checked(setgid(user.gid), "cannot switch to user", user.name);
  checked(setuid(user.uid), "cannot switch to user", user.name);
}

Strings members_of(const Strings& groups) {
  std::set<std::string> members;
  std::set<gid_t> ids;
  group entry{};
  std::string buffer;
  for (const std::string& name : groups) {
    if (!look_up(getgrnam_r, name.c_str(), entry, buffer)) continue;
    ids.insert(entry.gr_gid);
    for (char** member = entry.gr_mem; *member != nullptr; ++member) members.insert(*member);
  }
  setpwent();
  while (const passwd* user = getpwent()) {
    if (ids.contains(user->pw_gid)) members.insert(user->pw_name);
  }
  endpwent();
  return {members.begin(), members.end()};
}

}  // namespace steward
