#pragma once

#include "core/base/calendar.h"

namespace steward::cli {

/// The value of an option --since: `7d`, `12h`, `2026-03` or `2026-03-31`. Throws a UsageError.
UnixTime read_since(const std::string& text);

}  // namespace steward::cli
