#pragma once

#include "core/store/sqlite.h"

namespace steward::billing {

/// Makes a checked copy of a ledger of either kind, as a new SQLite file.
void back_up(Store& ledger, const std::string& path);

/// The same, but it keeps earlier copies as `path.1` and so on, `count` in all. Throws, and changes
/// nothing, if the ledger lacks an entry that the last copy has.
void back_up_and_rotate(Store& ledger, const std::string& path, unsigned count);

/// Throws if the totals differ from the entries, or if any page or index of a file is damaged.
void check_integrity(Store& ledger);

}  // namespace steward::billing
