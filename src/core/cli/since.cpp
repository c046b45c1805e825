#include "core/cli/since.h"

#include "core/base/duration.h"
#include "core/cli/options.h"

namespace steward::cli {

UnixTime read_since(const std::string& text) {
  if (const auto day = Day::parse_first(text)) return day->start();
  const auto length = parse_number(text) ? std::nullopt : parse_duration(text);
  if (!length)
    throw UsageError("--since takes a value such as 7d, 12h or 2026-03-31, not {}", excerpt(text));
  return unix_time() - length->count() / 1000;
}

}  // namespace steward::cli
