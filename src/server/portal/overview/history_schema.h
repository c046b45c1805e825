#pragma once

#include "core/base/duration.h"
#include "core/store/migration.h"

namespace steward::portal {

/// The arguments are for converting old files, which had no clusters. Version 1 counted readings,
/// and is converted by taking them to be `interval` apart.
Schema history_schema(const std::string& cluster, Milliseconds interval);

}  // namespace steward::portal
