#pragma once

#include <simdjson.h>

#include <cmath>
#include <tuple>

#include "core/base/decimal.h"
#include "core/base/error.h"
#include "core/base/json_writer.h"

// A struct as a JSON array of its members, which is a fraction of the size of an object with keys.
// A reader ignores columns that it does not know, and leaves a member alone if its column is
// missing. So a format can grow at its end, and must never change in any other way.
namespace steward {

/// Specialize this with a tuple of pointers to the struct's members.
template <class Struct>
inline constexpr auto kColumns = nullptr;

template <int kPlaces>
inline constexpr auto kColumns<Decimal<kPlaces>> = std::tuple(&Decimal<kPlaces>::units);

template <class Key, class Value>
inline constexpr auto kColumns<std::pair<Key, Value>> =
    std::tuple(&std::pair<Key, Value>::first, &std::pair<Key, Value>::second);

template <class Value>
concept HasColumns = !std::is_null_pointer_v<std::remove_cv_t<decltype(kColumns<Value>)>>;

/// A real number keeps six decimal places.
template <class Value>
void write_row(JsonWriter& json, const Value& value) {
  if constexpr (HasColumns<Value>) {
    json.array([&] {
      std::apply([&](auto... member) { (write_row(json, value.*member), ...); }, kColumns<Value>);
    });
  } else if constexpr (std::is_same_v<Value, std::string>) {
    json.text(value);
  } else if constexpr (std::ranges::range<Value>) {
    json.array(value, [&](const auto& item) { write_row(json, item); });
  } else if constexpr (requires { value.has_value(); }) {
    value ? write_row(json, *value) : json.null();
  } else if constexpr (std::is_floating_point_v<Value>) {
    json.real(std::round(value * 1e6) / 1e6);
  } else {
    json.integer(static_cast<int64_t>(value));
  }
}

template <class Value>
void read_row(simdjson::dom::element json, Value& value) {
  if constexpr (HasColumns<Value>) {
    const simdjson::dom::array columns = json.get_array().value();
    auto next = columns.begin();
    const auto read_next = [&](auto& member) {
      if (next != columns.end()) read_row(*next++, member);
    };
    std::apply([&](auto... member) { (read_next(value.*member), ...); }, kColumns<Value>);
  } else if constexpr (std::is_same_v<Value, std::string>) {
    value = json.get_string().value();
  } else if constexpr (requires { typename Value::mapped_type; }) {
    std::vector<std::pair<typename Value::key_type, typename Value::mapped_type>> entries;
    read_row(json, entries);
    value = {std::move_iterator(entries.begin()), std::move_iterator(entries.end())};
  } else if constexpr (std::ranges::range<Value>) {
    const simdjson::dom::array items = json.get_array().value();
    value.reserve(items.size());
    for (const simdjson::dom::element item : items) read_row(item, value.emplace_back());
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) read_row(json, value.emplace());
  } else if constexpr (std::is_floating_point_v<Value>) {
    value = json.get_double().value();
  } else {
    value = static_cast<Value>(json.get_int64().value());
  }
}

template <class Value>
std::string row_of(const Value& value) {
  std::string text;
  JsonWriter json(text);
  write_row(json, value);
  return text;
}

/// Throws if the text is not such a row. This uses simdjson, because jobinfo reads many thousands.
template <class Value>
Value from_row(std::string_view text) {
  static thread_local simdjson::dom::parser parser;
  try {
    Value value{};
    read_row(parser.parse(text.data(), text.size()).value(), value);
    return value;
  } catch (const simdjson::simdjson_error& error) {
    throw Error("unexpected JSON: {}", error.what());
  }
}

}  // namespace steward
