#include "server/access/identity.h"

#include <unistd.h>

#include <mutex>

#include "core/base/error.h"

namespace steward::server {
namespace {

/// The controller answers from its memory, also while slurmdbd is down.
slurm::UserRights load_rights(slurm::Client& slurm, uint32_t uid, RightsLookup lookup) {
  try {
    if (lookup.is_controller_up) return slurm.rights_of(uid, lookup.with_accounts);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): slurmdbd has the same information
  }
  // One request at a time, so that a slurmdbd that hangs blocks only one of the server's threads.
  static std::timed_mutex mutex;
  const std::unique_lock lock(mutex, std::chrono::seconds(3));
  if (!lock) throw Error("slurmdbd is slow to answer");
  return slurm.connect()->rights_of(uid);
}

}  // namespace

bool is_always_administrator(slurm::Client& slurm, uint32_t uid) {
  return uid == 0 || uid == geteuid() || uid == slurm.settings().slurm_user;
}

Identity identify(slurm::Client& slurm, uint32_t uid, RightsLookup lookup) {
  if (is_always_administrator(slurm, uid)) return Identity::administrator(uid);
  try {
    return {uid, load_rights(slurm, uid, lookup)};
  } catch (const Error& error) {
    return {.uid = uid, .rights_error = error.what()};
  }
}

}  // namespace steward::server
