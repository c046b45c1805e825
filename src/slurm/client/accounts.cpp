#include "slurm/client/accounts.h"

#include "core/os/unix_users.h"
#include "slurm/api/calls.h"

namespace steward::slurm {
namespace {

UserRights rights_in(const slurmdb_user_rec_t& user) {
  UserRights rights{.is_operator = user.admin_level >= SLURMDB_ADMIN_OPERATOR,
                    .is_administrator = user.admin_level >= SLURMDB_ADMIN_SUPER_USER};
  for (const auto* account : items_as<slurmdb_coord_rec_t>(user.coord_accts))
    rights.coordinated.push_back(lowercase(to_text(account->name)));
  return rights;
}

}  // namespace

UserRights load_user_rights(uint32_t uid, bool with_accounts) {
  UserRights rights;
  const auto user = find_user(uid);
  if (!user) return rights;
  const TextList names({user->name});
  assoc_mgr_info_request_msg_t question{.flags = ASSOC_MGR_INFO_FLAG_USERS,
                                        .user_list = names.get()};
  if (with_accounts) question.flags |= ASSOC_MGR_INFO_FLAG_ASSOC;
  const auto message = fetch_accounting("user's rights", question);
  for (const auto* found : items_as<slurmdb_user_rec_t>(message->user_list)) {
    if (found->uid == uid) rights = rights_in(*found);
  }
  for (const auto* association : items_as<slurmdb_assoc_rec_t>(message->assoc_list)) {
    if (association->user != nullptr && association->uid == uid)
      rights.accounts.push_back(lowercase(to_text(association->acct)));
  }
  return rights;
}

RightsByUid load_special_rights() {
  const auto message = fetch_accounting("users' rights", {.flags = ASSOC_MGR_INFO_FLAG_USERS});
  RightsByUid all;
  for (const auto* user : items_as<slurmdb_user_rec_t>(message->user_list)) {
    if (UserRights rights = rights_in(*user); rights.is_operator || !rights.coordinated.empty())
      all[user->uid] = std::move(rights);
  }
  return all;
}

Coordinators load_coordinators() {
  const auto message = fetch_accounting("coordinators", {.flags = ASSOC_MGR_INFO_FLAG_USERS});
  Coordinators coordinators;
  for (const auto* user : items_as<slurmdb_user_rec_t>(message->user_list)) {
    for (const auto* account : items_as<slurmdb_coord_rec_t>(user->coord_accts)) {
      if (account->direct != 0)
        coordinators[lowercase(to_text(account->name))].push_back(to_text(user->name));
    }
  }
  return coordinators;
}

}  // namespace steward::slurm
