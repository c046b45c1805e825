#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/text.h"

namespace steward {

/// Appends compact JSON to a string. It builds no tree, because the decision log is written on the
/// controller's CPU time. Invalid UTF-8 becomes U+FFFD.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) : out_(out) {}

  JsonWriter& key(std::string_view name);
  void text(std::string_view value);
  void texts(const Strings& values);
  void number(uint64_t value);
  void integer(int64_t value) { literal(std::to_string(value)); }
  /// Writes null for an infinity or NaN.
  void real(double value);
  void boolean(bool value) { literal(value ? "true" : "false"); }
  void null() { literal("null"); }
  /// Text that is a JSON value already, such as an exact decimal number.
  void literal(std::string_view value);

  template <class Body>
  void object(const Body& write_members) {
    open('{');
    write_members();
    close('}');
  }

  template <class Body>
  void array(const Body& write_items) {
    open('[');
    write_items();
    close(']');
  }

  template <class Range, class Write>
  void array(const Range& items, const Write& write_item) {
    array([&] {
      for (const auto& item : items) write_item(item);
    });
  }

 private:
  void open(char bracket);
  void close(char bracket);

  std::string& out_;
  bool needs_comma_ = false;
};

}  // namespace steward
