#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.h"

namespace steward {

/// A parsed JSON value, for small documents. What is missing or null reads as empty.
struct Json {
  std::string key;   ///< If it is a member of an object.
  std::string text;  ///< A string, a whole number, `true` or `false`.
  std::vector<Json> items;

  /// Throws if it is not JSON.
  static Json parse(std::string_view document);

  const Json& operator[](std::string_view name) const;
  /// 0 if it is empty. Throws if it is anything but a whole number.
  int64_t integer() const;
  Strings texts() const;
};

}  // namespace steward
