#pragma once

#include "server/billing/commands/commands.h"
#include "server/billing/ledger/entries.h"
#include "server/billing/times.h"

// What several commands share.
namespace steward::billing {

/// From --account, --user, --cluster, --from and --to, and the caller's rights.
Selection selection_of(Store& store, const Call& call);

/// The same with --job and --state.
EntryQuery entry_query_of(Store& store, const Call& call, EntryQuery::Kinds kinds, size_t limit);

/// The request's --cluster, or empty. Throws if the ledger has no such cluster.
std::string cluster_in(Store& store, const Request& request);

/// The request's --reason. Throws if it has none.
std::string reason_of(const Request& request);
/// The caller's name, which is stored with an entry.
std::string author_of(const Call& call);

/// Says what the last page of an answer may lack.
void add_notes_on_gaps(Store& store, const Call& call, Table& table);

inline cli::Column number(std::string name) { return {.name = std::move(name), .is_number = true}; }

inline std::string time_if_any(UnixTime time) { return time == 0 ? "" : exact_time_text(time); }

}  // namespace steward::billing
