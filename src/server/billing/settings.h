#pragma once

#include "core/base/calendar.h"
#include "core/model/money.h"
#include "server/notify/destination.h"

namespace steward::billing {

struct PriceList {
  struct Line {
    std::string partition;  ///< Empty for any.
    UnixTime from = 0;
    Price price;
  };
  std::vector<Line> lines;  ///< The first is for any partition and time.

  /// A partition's own price comes before a general one, and then the newest that has begun.
  Price at(std::string_view partition, UnixTime time) const;
  /// For a job that may start at any time from then on.
  Price highest_from(std::string_view partition, UnixTime time) const;
};

/// The `billing` section of steward.yaml.
struct Settings {
  std::string currency;
  PriceList prices;
  Milliseconds interval;
  std::optional<notify::Destination> publish;

  /// Nullopt if there is no such section.
  static std::optional<Settings> read(ConfigFiles& files);
};

}  // namespace steward::billing
