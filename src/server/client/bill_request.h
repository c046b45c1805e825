#pragma once

#include <map>

#include "core/base/calendar.h"
#include "core/base/text.h"

namespace steward::billing {

/// A `steward bill` command with its options, as they were typed.
struct Request {
  static constexpr const char* kPath = "/api/v1/bill";

  std::map<std::string, std::string, std::less<>> fields;

  /// Empty if it was not given.
  const std::string& operator[](std::string_view name) const;
  /// The first day of `name`, or for "to" and "until" the last. Throws if it is not a date.
  std::optional<Day> day(std::string_view name) const;
  /// The numbers in "next", which the previous page gave, or `count` zeros for the first page.
  std::vector<int64_t> cursor(size_t count) const;

  std::string serialized() const;
  static Request deserialize(std::string_view text);
};

}  // namespace steward::billing
