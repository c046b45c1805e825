#pragma once

#include <array>
#include <map>
#include <span>

#include "core/base/text.h"

namespace steward {

/// The numbers are stored, so add new metrics only at the end.
enum class Metric : uint8_t {
  cpu,
  cpu_peak,
  memory,
  cache,
  read,
  write,
  gpu,
  gpu_peak,
  gpu_memory,
  gpu_sm,
  gpu_tensor,
  gpu_power,
};

struct MetricType {
  enum class Combine : uint8_t { mean, sum, peak };

  std::string_view name;
  double precision;  ///< A stored value is a multiple of this.
  bool is_peak;      ///< A point is the highest value in its time, and not the mean.
  Combine over_nodes;
};

inline constexpr std::array<MetricType, 12> kMetricTypes{{
    {"cpus_busy", 0.01, false, MetricType::Combine::sum},
    {"cpus_busy_peak", 0.01, true, MetricType::Combine::sum},
    {"memory_bytes", 0x1p20, true, MetricType::Combine::peak},
    {"cache_bytes", 0x1p20, true, MetricType::Combine::peak},
    {"read_bytes_per_second", 0x1p14, false, MetricType::Combine::sum},
    {"written_bytes_per_second", 0x1p14, false, MetricType::Combine::sum},
    {"gpu_percent", 1, false, MetricType::Combine::mean},
    {"gpu_percent_peak", 1, true, MetricType::Combine::peak},
    {"gpu_memory_bytes", 0x1p20, true, MetricType::Combine::peak},
    {"gpu_sm_percent", 1, false, MetricType::Combine::mean},
    {"gpu_tensor_percent", 1, false, MetricType::Combine::mean},
    {"gpu_watts", 1, false, MetricType::Combine::sum},
}};

inline const MetricType& type_of(Metric metric) {
  return kMetricTypes.at(static_cast<size_t>(metric));
}

/// A time in seconds from the start of whatever has it.
struct Span {
  double from = 0;
  double to = 0;

  double seconds() const { return to - from; }
  Span shifted(double by) const { return {from + by, to + by}; }
  /// Its `seconds()` are not positive if the two do not overlap.
  Span shared_with(Span other) const {
    return {std::max(from, other.from), std::min(to, other.to)};
  }
  bool operator==(const Span&) const = default;
};

/// What a run used over time, in a bounded number of points. When it is full, it joins the points
/// in pairs.
class Series {
 public:
  static constexpr size_t kMostPoints = 128;

  struct Key {
    Metric metric;
    std::string gpu;  ///< Empty for the whole job.

    auto operator<=>(const Key&) const = default;
  };
  struct Point {
    float value = 0;
    float seconds = 0;  ///< For how long it was measured.

    bool is_gap() const { return seconds == 0; }
  };
  using Line = std::vector<Point>;

  explicit Series(double step = 1) : step_(step) {}

  /// The seconds that each point covers.
  double step() const { return step_; }
  size_t size() const;
  const std::map<Key, Line>& lines() const { return lines_; }
  /// Empty if it was never measured.
  std::span<const Point> line(const Key& key) const;

  void add(const Key& key, Span time, double value);
  /// Adds all of a series that begins `offset` seconds later.
  void add(const Series& other, double offset);
  void halve();

  /// The series of a whole run, from those of its nodes, which must all have the same step. A sum
  /// or a mean has a gap wherever one node has.
  static Series of_nodes(const std::map<std::string, Series>& nodes, bool keeps_each_gpu);

  /// Text of at most `limit` bytes, for which the series may lose resolution. It is empty for a
  /// series without points.
  std::string packed(size_t limit) const;
  /// Throws if the text is damaged.
  static Series unpack(std::string_view text);

 private:
  double step_;
  std::map<Key, Line> lines_;
};

}  // namespace steward
