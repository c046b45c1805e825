#include "core/base/json_writer.h"

#include <fmt/core.h>

#include <cmath>

namespace steward {
namespace {

bool is_plain(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return code >= 0x20 && code < 0x7F && byte != '"' && byte != '\\';
}

/// Writes the first character of `text`, which is not plain, and returns its length.
size_t escape(std::string_view text, std::string& out) {
  const size_t length = utf8_length(text);
  if (length == 0) {
    out += "\\ufffd";
    return 1;
  }
  if (length > 1) {
    out += text.substr(0, length);
  } else if (text[0] == '"' || text[0] == '\\') {
    out += {'\\', text[0]};
  } else {
    out += fmt::format("\\u{:04x}", static_cast<int>(text[0]));
  }
  return length;
}

}  // namespace

JsonWriter& JsonWriter::key(std::string_view name) {
  text(name);
  out_ += ':';
  needs_comma_ = false;
  return *this;
}

void JsonWriter::text(std::string_view value) {
  open('"');
  while (!value.empty()) {
    const auto plain =
        static_cast<size_t>(std::ranges::find_if_not(value, is_plain) - value.begin());
    out_ += value.substr(0, plain);
    value.remove_prefix(plain);
    if (!value.empty()) value.remove_prefix(escape(value, out_));
  }
  close('"');
}

void JsonWriter::texts(const Strings& values) {
  array(values, [&](const std::string& value) { text(value); });
}

void JsonWriter::real(double value) {
  literal(std::isfinite(value) ? fmt::format("{}", value) : "null");
}

void JsonWriter::number(uint64_t value) { literal(std::to_string(value)); }

void JsonWriter::literal(std::string_view value) {
  if (std::exchange(needs_comma_, true)) out_ += ',';
  out_ += value;
}

void JsonWriter::open(char bracket) {
  if (std::exchange(needs_comma_, false)) out_ += ',';
  out_ += bracket;
}

void JsonWriter::close(char bracket) {
  out_ += bracket;
  needs_comma_ = true;
}

}  // namespace steward
