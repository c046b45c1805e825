#pragma once

#include <concepts>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/text.h"

/// The library would cast 1e99 to an integer, which is undefined behaviour.
template <std::integral Integer>
struct nlohmann::adl_serializer<Integer> {
  static void from_json(const json& value, Integer& number) {
    if (value.is_number_float())
      throw steward::Error("unexpected JSON: {} is not a whole number", value.dump());
    ::nlohmann::from_json(value, number);
  }
  static void to_json(json& value, Integer number) { ::nlohmann::to_json(value, number); }
};

namespace steward {

using Json = nlohmann::json;

/// Parses a small document and returns `read(document)`. Throws an Error for a syntax error, a
/// missing key or a value of the wrong type.
template <class Read>
auto read_json(std::string_view text, const Read& read) {
  try {
    return read(Json::parse(text));
  } catch (const Json::exception& error) {
    throw Error("unexpected JSON: {}", printable(truncate(error.what(), 200)));
  }
}

/// A Decimal, which JSON holds as a string so that no reader rounds it.
template <class Value>
Value decimal_in(const Json& json) {
  const auto text = json.get<std::string>();
  const auto value = Value::parse(text);
  if (!value) throw Error("{} is not an amount", excerpt(text));
  return *value;
}

}  // namespace steward
