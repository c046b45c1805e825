#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "core/base/text.h"

// The system's user database. Any of these may wait on a directory server, and throws if it fails.
namespace steward {

struct UnixUser {
  std::string name;
  uid_t uid;
  gid_t gid;
  std::string home;
};

std::optional<UnixUser> find_user(uid_t uid);
std::optional<UnixUser> find_user(const std::string& name);

std::string user_name_or_number(uid_t uid);
/// Throws if the text is neither a user's name nor a valid uid.
uid_t uid_of(const std::string& name_or_number);

std::optional<gid_t> find_group(const std::string& name);

/// These two keep their answers in each thread, and give the number if the lookup fails.
const std::string& cached_user_name(uid_t uid);
const std::string& cached_group_name(gid_t gid);

/// The names of all of a user's groups, the primary one included.
Strings groups_of(const UnixUser& user);

/// Permanently takes the user's uid and groups. Needs root.
void switch_to_user(const UnixUser& user);

/// The users in any of these groups. Membership through the primary group is found only if the
/// database can be enumerated. Not thread-safe.
Strings members_of(const Strings& groups);

}  // namespace steward
