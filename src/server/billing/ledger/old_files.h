#pragma once

#include "core/base/text.h"

namespace steward::billing {

/// The scripts that take a ledger's file from version 1 to version 4. `tables` creates the tables
/// of version 4, and `cluster` is the one that the file was kept for.
Strings ledger_file_conversions(std::string_view tables, const std::string& cluster);

}  // namespace steward::billing
