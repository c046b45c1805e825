#pragma once

#include "server/notify/notice.h"
#include "slurm/client/client.h"

namespace steward::notify {

/// Something that is true of an account's money today, and that its coordinators are told once.
struct AccountWarning {
  std::string key;
  Strings lineage;               ///< The account, and then those above it.
  std::optional<Notice> notice;  ///< Nullopt if a more urgent warning says it all.
};
using AccountWarnings = std::vector<AccountWarning>;

/// Posts the new warnings, and forgets those that no longer hold.
void announce(const AccountWarnings& warnings, const Settings& settings, StoreWriter& writer,
              slurm::Client& slurm, UnixTime now);

}  // namespace steward::notify
