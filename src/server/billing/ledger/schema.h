#pragma once

#include <span>

#include "core/store/sqlite.h"

namespace steward::billing {

/// The SQL that takes a ledger from each version to the next, starting with an empty file. A step
/// that has been released is never edited.
std::span<const std::string_view> schema_steps();

/// Takes all steps that the file lacks, or none. It first copies an older ledger to
/// `<path>.version-<N>`, for going back. Throws if the file is newer, or no ledger.
void migrate(Sql& sql, std::span<const std::string_view> steps);

/// 0 if the file is empty. Throws if it is newer, or no ledger.
int64_t schema_version(Sql& sql);

/// For a reader, which cannot migrate.
void require_current_schema(Sql& sql);

}  // namespace steward::billing
