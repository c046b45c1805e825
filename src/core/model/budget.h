#pragma once

#include "core/base/json_writer.h"
#include "core/model/account_tree.h"
#include "core/model/tariff.h"

namespace steward {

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

  /// The money of an account and all accounts below it.
  struct Funds {
    Money settled;  ///< Grants, less charges, less what older jobs may still cost.
    Money recent;   ///< What the jobs from `recent_since` on may cost.
  };

  int64_t time = 0;  ///< Just after the queue was read. Unix milliseconds, like the next.
  int64_t recent_since = 0;
  Tariff tariff;
  std::map<std::string, Funds, std::less<>> accounts;  ///< Only those that have had a grant.
  AccountTree tree;
  std::string ledger;  ///< The path of the ledger that this was made from.

  void write(JsonWriter& json) const;
  static Budget parse(std::string_view text);
};

}  // namespace steward
