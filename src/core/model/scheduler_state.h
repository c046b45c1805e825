#pragma once

#include <map>
#include <memory>

#include "core/model/account_tree.h"

namespace steward {

/// What sdiag shows. Counts are since midnight UTC or the controller's start; times in
/// microseconds.
struct SchedulerStatistics {
  uint64_t threads = 0;
  uint64_t agent_queue = 0;
  uint64_t slurmdbd_queue = 0;
  uint64_t last_cycle = 0;
  uint64_t mean_cycle = 0;
  uint64_t cycles_per_minute = 0;
  uint64_t backfill_last_cycle = 0;
  uint64_t backfill_mean_cycle = 0;
  uint64_t backfill_mean_depth = 0;
  uint64_t backfilled_since_start = 0;
  uint64_t backfilled = 0;
  uint64_t backfilled_components = 0;
  uint64_t submitted = 0;
  uint64_t started = 0;
  uint64_t completed = 0;
  uint64_t cancelled = 0;
  uint64_t failed = 0;
};

struct Membership {
  AccountTree tree;
  std::map<uint32_t, Strings> accounts_by_uid;
  std::map<std::string, Strings> users_by_account;
};

struct Associations {
  Strings users;
  /// From 0 to 1; an account that has used just its share has 0.5.
  std::map<std::string, double> fair_share_by_account;
  std::shared_ptr<const Membership> membership = std::make_shared<Membership>();
};

/// What PrivateData hides.
struct Privacy {
  bool jobs = false;
  bool nodes = false;
  bool partitions = false;
  bool usage = false;
  bool users = false;
  bool accounts = false;
  bool past_jobs = false;  ///< `jobs` in slurmdbd.conf.

  bool operator==(const Privacy&) const = default;
  Privacy operator|(const Privacy& other) const {
    return {jobs || other.jobs,          nodes || other.nodes, partitions || other.partitions,
            usage || other.usage,        users || other.users, accounts || other.accounts,
            past_jobs || other.past_jobs};
  }
};

}  // namespace steward
