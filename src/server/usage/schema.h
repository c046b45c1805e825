#pragma once

#include "core/base/calendar.h"
#include "core/store/storage.h"

namespace steward::usage {

const Schema& usage_schema();

/// Every run that ended between these two times is recorded.
struct Coverage {
  UnixTime earliest = 0;
  UnixTime latest = 0;

  /// All 0 before begin().
  static Coverage read(Store& store);
  /// Does nothing if recording has begun before.
  static void begin(Store& store, UnixTime now);
  static void advance(Store& store, UnixTime latest);
};

}  // namespace steward::usage
