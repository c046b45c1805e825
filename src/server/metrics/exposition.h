#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include "server/metrics/snapshot.h"

// Prometheus's text format.
namespace steward::metrics {

/// A source that has failed has no series, because its last figures would look like new ones.
std::string prometheus_text(const Snapshot& snapshot, bool has_exporter_names);

class Exposition {
 public:
  /// The values are escaped.
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;
  enum class Type : uint8_t { gauge, counter, histogram };

  /// Starts a family. Nothing is written for a family that gets no sample.
  void begin(std::string name, std::string_view help, Type type = Type::gauge);
  template <class Amount>
  void add(Labels labels, Amount value, std::string_view suffix = "") {
    add_sample(labels, static_cast<double>(value), suffix);
  }
  template <class Amount>
  void single(std::string name, std::string_view help, Amount value, Type type = Type::gauge) {
    begin(std::move(name), help, type);
    add({}, value);
  }
  /// A gauge with a sample for each key of a map, unless `measure` gives nullopt.
  template <class Map, class Measure>
  void by(std::string_view label, std::string name, std::string_view help, const Map& items,
          Measure measure) {
    begin(std::move(name), help);
    for (const auto& [key, item] : items) {
      if (const auto value = std::optional(std::invoke(measure, item))) add({{label, key}}, *value);
    }
  }

  const std::string& text() const { return text_; }

 private:
  void add_sample(Labels labels, double value, std::string_view suffix);

  std::string text_;
  std::string name_;
  std::string heading_;
};

/// The series of vpenso's prometheus-slurm-exporter, which existing Grafana boards use.
void add_exporter_series(const Snapshot& snapshot, Exposition& out);
void add_steward_series(const Snapshot& snapshot, Exposition& out);

}  // namespace steward::metrics
