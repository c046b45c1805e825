#pragma once

#include "slurm/client/client.h"

namespace steward::server {

/// Who sent a request. A default Identity is anonymous.
struct Identity {
  std::optional<uint32_t> uid;
  slurm::UserRights rights;
  /// Why the rights could not be read. The user then has those of an ordinary user with no account.
  std::string rights_error;

  static Identity administrator(uint32_t uid) {
    return {uid, {.is_operator = true, .is_administrator = true}};
  }
};

struct RightsLookup {
  bool with_accounts = false;  ///< The user's accounts make Slurm's answer much larger.
  bool is_controller_up = true;
};

/// Root, SlurmUser and the user of this process.
bool is_always_administrator(slurm::Client& slurm, uint32_t uid);

/// Asks Slurm for the rights of a user who has signed a request.
Identity identify(slurm::Client& slurm, uint32_t uid, RightsLookup lookup);

}  // namespace steward::server
