#pragma once

#include <cstdint>
#include <map>

#include "core/base/text.h"

// The accounts and rights that slurmctld has in its memory. It keeps them while slurmdbd is down.
namespace steward::slurm {

/// What Slurm's accounting lets a user do.
struct UserRights {
  bool is_operator = false;  ///< Every administrator is an operator too.
  bool is_administrator = false;
  Strings accounts;
  Strings coordinated;  ///< The accounts of which the user is a coordinator.
};

/// An RPC, which throws if it fails. The user's accounts make the answer much larger.
UserRights load_user_rights(uint32_t uid, bool with_accounts);

/// Those of all operators and coordinators, without their `accounts`.
using RightsByUid = std::map<uint32_t, UserRights>;
RightsByUid load_special_rights();

/// The users' names for each account. Those of the accounts above it are left out.
using Coordinators = std::map<std::string, Strings>;
Coordinators load_coordinators();

}  // namespace steward::slurm
