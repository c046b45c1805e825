#pragma once

#include "core/store/storage.h"

// A new, empty ledger lifts every account's limit. So it must never take the place of a lost one.
namespace steward::billing {

/// A file in the state directory that says where `steward bill migrate` has put the ledger.
inline constexpr std::string_view kMovedFile = "ledger.moved";

/// False if the ledger is missing or empty. In PostgreSQL, also if it lacks this cluster.
bool has_ledger(const Storage& storage);

/// With PostgreSQL, throws if this file in the state directory has data, as nothing would read it.
void require_moved(const Storage& storage, const Schema& schema);

/// Throws if there is no ledger, although a file in the state directory shows that there was one.
void require_ledger_not_lost(const Storage& storage);

/// The same for a state directory that is lost as a whole, or is on another host: the controller's
/// copy of the last snapshot names the ledger that it came from.
void require_ledger_not_lost(const Storage& storage, const std::string& saved_snapshot);

/// The ledger's path or URL, as a snapshot names it.
std::string canonical_ledger_name(const Storage& storage);

}  // namespace steward::billing
