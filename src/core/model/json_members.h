#pragma once

#include "core/base/json_writer.h"
#include "core/model/job_spec.h"
#include "core/model/money.h"

namespace steward {

/// Writes the members of an object. An unknown value becomes null.
struct JsonMembers {
  JsonWriter& json;

  /// Returns the text of an object, whose members `write` gives.
  template <class Write>
  static std::string document(const Write& write) {
    std::string text;
    JsonWriter writer(text);
    writer.object([&] { write(JsonMembers{writer}); });
    return text;
  }

  void text(std::string_view key, std::string_view value) const {
    value.empty() ? json.key(key).null() : json.key(key).text(value);
  }
  void flag(std::string_view key, bool value) const { json.key(key).boolean(value); }
  void count(std::string_view key, Number value) const {
    value ? json.key(key).number(*value) : json.key(key).null();
  }
  void real(std::string_view key, std::optional<double> value) const {
    value ? json.key(key).real(*value) : json.key(key).null();
  }
  void nonzero(std::string_view key, uint64_t value) const {
    count(key, value == 0 ? Number() : value);
  }
  void money(std::string_view key, std::optional<Money> amount) const {
    amount ? json.key(key).literal(amount->text()) : json.key(key).null();
  }
  template <class Write>
  void object_if(bool is_known, std::string_view key, const Write& write) const {
    is_known ? json.key(key).object(write) : json.key(key).null();
  }
  /// A list with an object for each item.
  template <class Range, class Write>
  void objects(std::string_view key, const Range& items, const Write& write) const {
    json.key(key).array(items, [&](const auto& item) { json.object([&] { write(item); }); });
  }
};

}  // namespace steward
