#pragma once

#include "core/base/json_writer.h"
#include "server/decisions/rejection_index.h"
#include "server/fleet/fleet_service.h"
#include "server/portal/balance_cache.h"
#include "server/portal/jobs/accounting_cache.h"
#include "server/portal/jobs/live_queue.h"
#include "server/portal/overview/outputs.h"
#include "server/portal/portal_store.h"
#include "server/portal/sessions.h"
#include "server/usage/usage_service.h"

namespace steward::portal {

/// Writes the list that `jobinfo --json` prints.
using JobWriter =
    std::function<void(JobHistories jobs, bool is_whole_array, const std::vector<NodeRecord>& nodes,
                       const std::string& currency, JsonWriter& json)>;

/// The other parts of stewardd. A pointer is null if its feature is off.
struct Features {
  billing::Billing* billing;
  usage::UsageService* usage;
  fleet::FleetService* fleet;
  decisions::RejectionIndex& rejections;
  JobWriter write_jobs;
  /// Polls the controller now, and waits at most this long for the result.
  std::function<void(Milliseconds)> poll_now;
};

/// All that the API answers from. Any thread may use each member.
struct Sources : Features {
  Sources(Features features, Storage& storage, slurm::Client& its_slurm, const TimeSource& its_time)
      : Features(std::move(features)),
        slurm(its_slurm),
        time(its_time),
        store(storage),
        outputs(storage) {}

  slurm::Client& slurm;
  const TimeSource& time;
  const slurm::LocalSettings local = slurm.settings();
  PortalStore store;
  Sessions sessions{store, time};
  Outputs outputs;
  LiveQueue queue;
  AccountingCache accounting{slurm, time};
  BalanceCache balances;
  Latest<slurm::RightsByUid> rights;

  std::string currency() const { return billing == nullptr ? "" : billing->settings()->currency; }
};

}  // namespace steward::portal
