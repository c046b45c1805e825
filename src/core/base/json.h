#pragma once

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/text.h"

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
