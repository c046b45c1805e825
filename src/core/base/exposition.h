#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace steward {

/// Writes Prometheus's text format.
class Exposition {
 public:
  static constexpr const char* kContentType = "text/plain; version=0.0.4; charset=utf-8";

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

}  // namespace steward
