#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "core/model/cluster.h"
#include "core/model/recent_use.h"
#include "core/model/request.h"
#include "policy/engine/funds.h"
#include "policy/engine/user_totals.h"

namespace steward::policy {

/// Thrown by whatever reads a part of the context that is missing.
struct NotYetKnown : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct User {
  std::string name;
  Strings groups;
  std::string error;        ///< Why there is no name: no such user, or the database failed.
  bool has_failed = false;  ///< The database failed.
};

/// Whether the job's owner is in an account that onboard_map gives them.
struct Membership {
  std::string account;
  bool is_member = false;
  std::string error;  ///< Why the last try to add them failed.
};

/// Slurm's hierarchy of accounts, as far as a decision has asked about it.
struct Lineages {
  /// Gives nothing for an account that Slurm does not know.
  std::function<Strings(const std::string& account)> ask;
  /// The answers, for the decision log.
  mutable std::map<std::string, Strings> known;

  /// The account, its parent, and so on up to the root. Throws NotYetKnown.
  const Strings& of(const std::string& account) const {
    if (const auto found = known.find(account); found != known.end()) return found->second;
    if (!ask) throw NotYetKnown("the hierarchy of accounts");
    const Strings lineage = ask(account);
    return known[account] = lineage.empty() ? Strings{account} : lineage;
  }
};

/// All that a decision may depend on besides the request. The plugin gathers what the policy needs.
/// A record of the decision log may lack what another policy needs; such a part is null.
struct Context {
  int64_t time = 0;  ///< Unix time in milliseconds.
  bool sender_is_operator = false;
  std::shared_ptr<const Cluster> cluster;
  std::shared_ptr<const std::vector<Reservation>> reservations;
  std::shared_ptr<const User> user;
  std::optional<AccountingDefaults> defaults;  ///< Nullopt if Slurm cannot tell us.
  std::vector<Membership> memberships;
  std::optional<Funds> funds;
  std::optional<RecentUse> recent_use;  ///< Of the owner's jobs that had this job's name.
  Lineages lineages;
  UserTotals user_totals;
  uint64_t tasks_updated = 1;  ///< An update may change all waiting tasks of an array at once.
};

}  // namespace steward::policy
