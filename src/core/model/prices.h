#pragma once

#include <span>

#include "core/base/calendar.h"
#include "core/base/text.h"
#include "core/model/money.h"

namespace steward {

/// What the price of a run can depend on.
struct PricedRun {
  std::string_view partition;
  std::string_view qos;
  std::span<const std::string> accounts;  ///< The run's account, and then those above it.
  std::string_view gpu_type;
};

struct PriceList {
  /// An empty name matches every run. All names but the partition are in lower case.
  struct Line {
    std::string partition;
    UnixTime from = 0;
    Price price;
    std::string gpu_type;
    std::string qos;
    std::string account;

    /// Whether it depends on more than the partition and the time.
    bool is_special() const { return !gpu_type.empty() || !qos.empty() || !account.empty(); }
  };
  std::vector<Line> lines;

  /// The most specific line that has begun: first by the nearest account, then by QOS, GPU type and
  /// partition, and last by the latest date. Nullopt if no line matches.
  std::optional<Price> find(const PricedRun& run, UnixTime time) const;
  /// 0 if no line matches. A run with several types of GPU has the price of the most expensive.
  Price at(PricedRun run, UnixTime time, const Strings& gpu_types = {}) const;
  /// For a job that may start at any time from then on. `otherwise` applies while no line matches.
  Price highest_from(const PricedRun& run, UnixTime time, Price otherwise = {}) const;

  bool depends_on(std::string Line::* name) const;
};

}  // namespace steward
