#pragma once

#include "core/store/sqlite.h"

namespace steward::billing {

/// A whole and checked copy as of one moment, even while another process writes.
void back_up(Sql& sql, const std::string& path);

/// Makes such a copy at `path`, and keeps earlier ones as `path.1` and so on, `count` in all.
/// Throws, and changes nothing, if the ledger lacks an entry that the last copy has.
void back_up_and_rotate(Sql& sql, const std::string& path, unsigned count);

/// Reads the whole file, and throws if any page, index or total is damaged.
void check_integrity(Sql& sql);

}  // namespace steward::billing
