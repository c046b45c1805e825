#include "core/model/series.h"

#include <cmath>

namespace steward {
namespace {

void add_to_point(Series::Point& point, Series::Point more, bool is_peak) {
  if (more.is_gap()) return;
  point.seconds += more.seconds;
  point.value = is_peak ? std::max(point.value, more.value)
                        : point.value + (more.value - point.value) * more.seconds / point.seconds;
}

/// Before a line's first point and after its last, the job had no part on that node.
bool is_missing_at(const Series::Line& line, size_t index) {
  return index < line.size() && line[index].is_gap() &&
         !std::ranges::all_of(std::span(line).first(index), &Series::Point::is_gap);
}

Series::Point combined_point(const std::vector<const Series::Line*>& lines, size_t index,
                             const MetricType& type) {
  using Combine = MetricType::Combine;
  Series::Point all;
  float count = 0;
  for (const Series::Line* line : lines) {
    if (!type.is_peak && is_missing_at(*line, index)) return {};
    if (index >= line->size() || (*line)[index].is_gap()) continue;
    const Series::Point& point = (*line)[index];
    all.value = type.over_nodes == Combine::peak ? std::max(all.value, point.value)
                                                 : all.value + point.value;
    all.seconds = std::max(all.seconds, point.seconds);
    ++count;
  }
  if (type.over_nodes == Combine::mean && count > 0) all.value /= count;
  return all;
}

}  // namespace

size_t Series::size() const {
  size_t most = 0;
  for (const auto& [key, points] : lines_) most = std::max(most, points.size());
  return most;
}

std::span<const Series::Point> Series::line(const Key& key) const {
  const auto found = lines_.find(key);
  return found == lines_.end() ? std::span<const Point>() : found->second;
}

void Series::add(const Key& key, Span time, double value) {
  time.from = std::max(time.from, 0.0);
  if (time.seconds() <= 0) return;
  while (time.to > step_ * kMostPoints) halve();
  const auto end = static_cast<size_t>(std::ceil(time.to / step_));
  Line& points = lines_[key];
  points.resize(std::max(points.size(), end));
  for (auto index = static_cast<size_t>(time.from / step_); index < end; ++index) {
    const Span own = Span{0, step_}.shifted(static_cast<double>(index) * step_);
    const double seconds = std::max(own.shared_with(time).seconds(), 0.0);
    add_to_point(points[index], {static_cast<float>(value), static_cast<float>(seconds)},
                 type_of(key.metric).is_peak);
  }
}

void Series::add(const Series& other, double offset) {
  for (const auto& [key, points] : other.lines_) {
    for (size_t index = 0; index < points.size(); ++index) {
      const Span time = Span{0, other.step_}.shifted(static_cast<double>(index) * other.step_);
      if (!points[index].is_gap()) add(key, time.shifted(offset), points[index].value);
    }
  }
}

void Series::halve() {
  step_ *= 2;
  for (auto& [key, points] : lines_) {
    Line joined((points.size() + 1) / 2);
    for (size_t index = 0; index < points.size(); ++index)
      add_to_point(joined[index / 2], points[index], type_of(key.metric).is_peak);
    points = std::move(joined);
  }
}

Series Series::of_nodes(const std::map<std::string, Series>& nodes, bool keeps_each_gpu) {
  Series all;
  std::map<Key, std::vector<const Line*>> by_key;
  size_t size = 0;
  for (const auto& [node, series] : nodes) {
    all.step_ = series.step_;
    size = std::max(size, series.size());
    for (const auto& [key, points] : series.lines_) {
      if (key.gpu.empty()) {
        by_key[key].push_back(&points);
      } else if (keeps_each_gpu) {
        all.lines_[{key.metric, node + ':' + key.gpu}] = points;
      }
    }
  }
  for (const auto& [key, of_each] : by_key) {
    for (size_t index = 0; index < size; ++index)
      all.lines_[key].push_back(combined_point(of_each, index, type_of(key.metric)));
  }
  return all;
}

}  // namespace steward
