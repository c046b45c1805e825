#pragma once

#include <map>

#include "core/base/calendar.h"
#include "core/base/text.h"
#include "core/store/store.h"

// What the ledger keeps about each cluster that writes to it.
namespace steward::billing {

/// In byte order. Only PostgreSQL takes more than one.
Strings cluster_names(Store& store);

/// All clusters of a ledger have the same currency.
std::string currency_of(Store& store);

/// Adds this cluster, unless the ledger has it. Throws if the ledger has another currency, or is a
/// file for another cluster.
void join_ledger(Store& store, const std::string& currency, UnixTime now);

/// Times that the ledger keeps for this cluster. 0 if unset.
enum class Mark : uint8_t {
  began,            ///< Runs that ended earlier are charged only by an import.
  followed,         ///< Slurm's accounting has been read up to here.
  reporting_since,  ///< Runs that end from then on get messages.
};
UnixTime read_mark(Store& store, Mark mark);
void set_mark(Store& store, Mark mark, UnixTime time);
/// Mark::followed of every cluster.
std::map<std::string, UnixTime> followed_by_cluster(Store& store);

}  // namespace steward::billing
