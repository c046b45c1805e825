#pragma once

#include <set>
#include "core/model/charge.h"
#include "core/store/store.h"
#include "server/billing/ledger/selection.h"
#include "server/billing/ledger/validity.h"
#include "server/client/costs.h"

namespace steward::billing {

/// A line of the ledger. Once written, it never changes.
struct Entry : Charge {
  enum class Kind : uint8_t {
    charge,
    reversal,    ///< Cancels a charge whose record Slurm has changed since.
    correction,  ///< Follows a reversal, with the new record.
    refund,
    adjustment,
    grant,
  };

  int64_t id = 0;
  Kind kind = Kind::charge;
  std::optional<int64_t> revision;  ///< For the first three kinds.
  UnixTime recorded = 0;
  Money booked;  ///< What the account owes. For a grant, what it receives.
  std::string reason;
  std::string author;
  Validity validity;  ///< Of a grant.
};

/// A grant with a `run.user` caps that user. This name caps each of the account's users.
inline constexpr std::string_view kEachUserName = "*";

std::string_view name_of(Entry::Kind kind);

/// Also adds the entries to the totals.
void append(Store& store, std::span<const Entry> entries);
inline void append(Store& store, const Entry& entry) { append(store, std::span(&entry, 1)); }

/// Of all clusters, in the order in which they were entered.
std::vector<Entry> all_grants(Store& store);

/// The charge for this run, or its latest correction.
std::optional<Entry> current_charge(Store& store, const RunKey& run);
/// The same for those of the runs that are charged.
std::map<RunKey, Entry> current_charges(Store& store, const std::set<RunKey>& runs);
std::set<RunKey> charged_among(Store& store, const std::set<RunKey>& runs);

// These three read only this cluster's entries.
/// The original charge for each run that has had this job id.
std::vector<Entry> charges_of_job(Store& store, int64_t job_id);
/// The runs whose current charge has an end within these times.
std::set<RunKey> runs_ended_between(Store& store, UnixTime first, UnixTime last);
/// 0 if the ledger has no entry.
UnixTime oldest_entry_time(Store& store);

/// The sum of all entries for the run, refunds included.
Money net_cost(Store& store, const RunKey& run);
/// The same for those of the runs that have an entry.
std::map<RunKey, Money> net_costs(Store& store, const std::set<RunKey>& runs);
Money refunded(Store& store, const RunKey& run);

struct EntryQuery {
  enum class Kinds : uint8_t { of_runs, all_but_charges, current_charges };
  Selection selection;
  Kinds kinds;
  std::optional<int64_t> job_id;
  /// The `run.end` and the `id` of the last entry on the previous page.
  std::pair<UnixTime, int64_t> after;
  size_t limit;
  Strings states;  ///< Empty for all.
};
/// In the order of their `run.end`.
std::vector<Entry> find_entries(Store& store, const EntryQuery& query);

RunCosts find_costs(Store& store, const server::Visibility& visibility, const CostQuery& query);

/// The changes that affect the bill, as in "end 1 -> 2". Empty if there are none.
std::string difference(const JobRun& before, const JobRun& now);

/// `12`, `12_3` or `12+1`.
std::string job_label(const JobRun& run);

}  // namespace steward::billing
