#include "server/metrics/exposition.h"

#include <array>

namespace steward::metrics {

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

std::string prometheus_text(const Snapshot& snapshot, bool has_exporter_names) {
  Exposition out;
  if (has_exporter_names) add_exporter_series(snapshot, out);
  add_steward_series(snapshot, out);
  return out.text();
}

}  // namespace steward::metrics
