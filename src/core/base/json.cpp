#include "core/base/json.h"

#include <simdjson.h>

#include <charconv>

#include "core/base/error.h"

namespace steward {
namespace {

Json copy_of(simdjson::dom::element element, std::string_view key) {
  Json json{.key = std::string(key)};
  if (element.is_object()) {
    for (const auto member : simdjson::dom::object(element))
      json.items.push_back(copy_of(member.value, member.key));
  } else if (element.is_array()) {
    for (const auto item : simdjson::dom::array(element)) json.items.push_back(copy_of(item, ""));
  } else if (element.is_string()) {
    json.text = element.get_string().value();
  } else if (!element.is_null()) {
    json.text = simdjson::minify(element);
  }
  return json;
}

}  // namespace

Json Json::parse(std::string_view document) {
  try {
    simdjson::dom::parser parser;
    return copy_of(parser.parse(document.data(), document.size()), "");
  } catch (const simdjson::simdjson_error& error) {
    throw Error("not JSON: {}", error.what());
  }
}

const Json& Json::operator[](std::string_view name) const {
  static const Json kMissing;
  const auto found = std::ranges::find(items, name, &Json::key);
  return found == items.end() ? kMissing : *found;
}

int64_t Json::integer() const {
  int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (!text.empty() && (parsed.ptr != end || parsed.ec != std::errc()))
    throw Error("'{}' is {}, not a whole number", printable(key), excerpt(text));
  return value;
}

Strings Json::texts() const {
  Strings all;
  all.reserve(items.size());
  for (const Json& item : items) all.push_back(item.text);
  return all;
}

}  // namespace steward
