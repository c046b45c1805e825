#pragma once

#include "core/store/sqlite.h"

namespace steward::billing {

/// Makes a checked copy at `path`, and keeps earlier ones as `path.1` and so on, `count` in all.
/// Throws, and changes nothing, if the ledger lacks an entry that the last copy has.
void back_up_and_rotate(Sqlite& store, const std::string& path, unsigned count);

/// Reads the whole file, and throws if any page, index or total is damaged.
void check_integrity(Sqlite& store);

}  // namespace steward::billing
