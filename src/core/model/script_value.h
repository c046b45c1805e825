#pragma once

#include <map>
#include <variant>

#include "core/base/text.h"

namespace steward {

/// A list as Slurm gives it to Lua: numbered from 0 in some fields, and from 1 in others.
struct NumberedTexts {
  int first = 0;
  Strings items;

  bool operator==(const NumberedTexts&) const = default;
};

/// A field as a site's script sees it. Unlike in JobSpec, an unset number is Slurm's NO_VAL.
using ScriptValue = std::variant<std::monostate, bool, double, std::string, NumberedTexts>;

/// The fields of a partition or reservation, under the names that scripts know.
using ScriptFields = std::map<std::string, ScriptValue, std::less<>>;

/// One `job_desc.field = to` of a script.
struct Assignment {
  /// The prefix of `field` for an environment variable.
  static constexpr std::string_view kEnvironment = "environment.";

  std::string field;
  ScriptValue from;
  ScriptValue to;

  /// Whether the values may hold a user's secrets. Such values are never logged.
  bool is_private() const { return field == "script" || field.starts_with(kEnvironment); }
  size_t bytes() const {
    const auto text_bytes = [](const ScriptValue& value) {
      const auto* text = std::get_if<std::string>(&value);
      return text == nullptr ? 0 : text->size();
    };
    return sizeof(Assignment) + field.size() + text_bytes(from) + text_bytes(to);
  }
};

}  // namespace steward
