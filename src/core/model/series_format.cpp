// A packed series is a JSON row, compressed with gzip, in base64.
#include "core/base/base64.h"
#include "core/base/gzip.h"
#include "core/base/json_row.h"
#include "core/model/series.h"

namespace steward {
namespace {

struct PackedLine {
  size_t metric = 0;
  std::string gpu;
  /// The change from the previous point, in multiples of the metric's precision. Nullopt is a gap.
  std::vector<std::optional<int64_t>> changes;
};

struct PackedSeries {
  double step = 0;
  std::vector<PackedLine> lines;
};

PackedLine pack_line(const Series::Key& key, const Series::Line& points) {
  const MetricType& type = type_of(key.metric);
  PackedLine line{static_cast<size_t>(key.metric), key.gpu};
  int64_t previous = 0;
  for (const Series::Point& point : points) {
    // The allowance keeps a peak from growing each time that it is packed.
    constexpr double kAllowance = 0.02;
    const double exact = point.value / type.precision;
    const int64_t value = std::llround(type.is_peak ? std::ceil(exact - kAllowance) : exact);
    line.changes.emplace_back();
    if (!point.is_gap()) line.changes.back() = value - std::exchange(previous, value);
  }
  return line;
}

}  // namespace

template <>
constexpr auto kColumns<PackedLine> =
    std::tuple(&PackedLine::metric, &PackedLine::gpu, &PackedLine::changes);
template <>
constexpr auto kColumns<PackedSeries> = std::tuple(&PackedSeries::step, &PackedSeries::lines);

std::string Series::packed(size_t limit) const {
  if (lines_.empty()) return "";
  for (Series copy = *this;; copy.halve()) {
    PackedSeries series{copy.step_};
    for (const auto& [key, points] : copy.lines_) series.lines.push_back(pack_line(key, points));
    std::string text = to_base64(gzip(row_of(series)));
    if (text.size() <= limit || copy.size() <= 1) return text;
  }
}

Series Series::unpack(std::string_view text) {
  constexpr size_t kLargest = 64 << 10;
  constexpr double kLongestStep = 1e9;
  if (text.empty()) return Series();
  const auto packed = from_row<PackedSeries>(gunzip(from_base64(text), kLargest));
  if (packed.step <= 0 || packed.step > kLongestStep) throw Error("a series has no valid step");
  Series series(packed.step);
  for (const PackedLine& line : packed.lines) {
    if (line.metric >= kMetricTypes.size()) continue;  // It is from a newer agent.
    if (line.changes.size() > kMostPoints) throw Error("a series has too many points");
    const auto metric = static_cast<Metric>(line.metric);
    Line& points = series.lines_[{metric, line.gpu}] = {};
    double value = 0;
    for (const std::optional<int64_t>& change : line.changes) {
      value += static_cast<double>(change.value_or(0));
      points.emplace_back();
      if (change)
        points.back() = {static_cast<float>(value * type_of(metric).precision),
                         static_cast<float>(packed.step)};
    }
  }
  return series;
}

}  // namespace steward
