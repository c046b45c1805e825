#pragma once

#include "core/store/migration.h"

namespace steward::billing {

const Schema& ledger_schema();

/// The schema with which to migrate this file, which knows the cluster that it was kept for.
Schema ledger_schema_for(Sqlite& file);

}  // namespace steward::billing
