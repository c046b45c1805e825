#pragma once

#include "core/base/calendar.h"
#include "core/base/json_writer.h"
#include "core/model/account_tree.h"
#include "core/model/tariff.h"

namespace steward {

/// Nullopt is no limit.
inline std::optional<Money> lesser_limit(std::optional<Money> one, std::optional<Money> other) {
  return one && other ? std::min(one, other) : std::max(one, other);
}

/// When a job reaches its time limit, which may be kUnlimited.
inline UnixTime latest_end(UnixTime start, uint64_t minutes) {
  constexpr uint64_t kMinutesInYear = uint64_t{365} * 24 * 60;
  return start + static_cast<UnixTime>(std::min(minutes, kMinutesInYear)) * 60;
}

/// What stewardd tells the `budget` rule, through a file.
///
/// The rule reserves the cost of each job that it lets in, as stewardd has yet to see it. Jobs from
/// `recent_since` on are both reserved and in `recent`, so the rule counts them only once.
struct Budget {
  static constexpr std::string_view kFileName = "budget.json";
  /// The controllers share this directory, in Steward's part of StateSaveLocation.
  static constexpr std::string_view kSharedDirectory = "budget";
  /// In that directory: the controller's copy of the last snapshot, and stewardd's own copy.
  static constexpr std::string_view kSavedName = "saved.json";
  static constexpr std::string_view kForBackupName = "stewardd.json";

  /// The money of an account and all accounts below it, or of one user within those.
  struct Funds {
    /// Grants, less charges, less what older jobs may still cost. Nullopt is no limit.
    std::optional<Money> settled;
    Money recent;  ///< What the jobs from `recent_since` on may cost.
    /// `settled` from each time at which a grant begins or ends.
    std::map<UnixTime, std::optional<Money>> later;

    std::optional<Money> settled_at(UnixTime when) const;
  };
  /// The uid under `caps` for a user who has no entry there.
  static constexpr int64_t kEachUser = -1;

  int64_t time = 0;  ///< Just after the queue was read. Unix milliseconds, like the next.
  int64_t recent_since = 0;
  Tariff tariff;
  std::map<std::string, Funds, std::less<>> accounts;  ///< Only those that have had a grant.
  std::map<std::string, std::map<int64_t, Funds>, std::less<>> caps;  ///< By account and uid.
  bool has_dates = false;  ///< Some grant or cap has a first or a last day.
  AccountTree tree;
  std::string ledger;  ///< The path of the ledger that this was made from.

  /// Null if the account has had no grant.
  const Funds* funds_of(std::string_view account) const;
  /// Null if the account has no cap for this user.
  const Funds* cap_of(std::string_view account, uint32_t uid) const;
  Tariff::Association association_of(std::string_view account, Strings qos_list) const;

  void write(JsonWriter& json) const;
  static Budget parse(std::string_view text);
};

}  // namespace steward
