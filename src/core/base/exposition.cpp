#include "core/base/exposition.h"

#include <fmt/core.h>

#include <array>

#include "core/base/text.h"

namespace steward {

void Exposition::begin(std::string name, std::string_view help, Type type) {
  constexpr std::array<std::string_view, 3> kTypes{"gauge", "counter", "histogram"};
  name_ = std::move(name);
  heading_ = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                         kTypes.at(static_cast<size_t>(type)));
}

void Exposition::add_sample(Labels labels, double value, std::string_view suffix) {
  text_.append(std::exchange(heading_, {})).append(name_).append(suffix);
  char separator = '{';
  for (const auto& [name, text] : labels) {
    if (name.empty()) continue;
    text_.append(1, std::exchange(separator, ',')).append(name).append("=\"");
    for (const char letter : printable(text)) {
      if (letter == '"' || letter == '\\') text_ += '\\';
      text_ += letter;
    }
    text_ += '"';
  }
  text_ += fmt::format("{} {}\n", separator == ',' ? "}" : "", value);
}

}  // namespace steward
