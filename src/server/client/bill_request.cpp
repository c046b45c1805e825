#include "server/client/bill_request.h"

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/json_writer.h"

namespace steward::billing {

const std::string& Request::operator[](std::string_view name) const {
  static const std::string kNothing;
  const auto found = fields.find(name);
  return found == fields.end() ? kNothing : found->second;
}

std::optional<Day> Request::day(std::string_view name) const {
  const std::string& text = (*this)[name];
  if (text.empty()) return std::nullopt;
  const auto parsed =
      name == "to" || name == "until" ? Day::parse_last(text) : Day::parse_first(text);
  if (!parsed)
    throw Error("--{} is a day or a month, as 2026-03-31 or 2026-03, not {}", name, excerpt(text));
  return parsed;
}

std::vector<int64_t> Request::cursor(size_t count) const {
  constexpr uint64_t kLargest = uint64_t{1} << 40;
  std::vector<int64_t> numbers;
  for (const std::string_view number : split((*this)["next"], " "))
    numbers.push_back(static_cast<int64_t>(std::min(parse_number(number).value_or(0), kLargest)));
  numbers.resize(count);
  return numbers;
}

std::string Request::serialized() const {
  std::string text;
  JsonWriter json(text);
  json.object([&] {
    for (const auto& [name, value] : fields) {
      if (!value.empty()) json.key(name).text(value);
    }
  });
  return text;
}

Request Request::deserialize(std::string_view text) {
  return read_json(text, [](const Json& json) { return Request{json}; });
}

}  // namespace steward::billing
