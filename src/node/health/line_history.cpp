#include "node/health/line_history.h"

#include <fmt/core.h>

#include <array>

#include "node/health/node_state.h"

namespace steward::health {
namespace {

/// The file has a line for each of these: its name, and then decimal fingerprints.
constexpr auto kLists =
    std::to_array<std::pair<std::string_view, LineHistory::Lines LineHistory::*>>({
        {"passed", &LineHistory::passed},
        {"first_seen", &LineHistory::first_seen},
        {"failed", &LineHistory::failed},
        {"failing", &LineHistory::failing},
        {"settings", &LineHistory::settings},
        {"invalid_then", &LineHistory::invalid_then},
        {"reported", &LineHistory::reported},
        {"over_limit", &LineHistory::over_limit},
        {"in_spool", &LineHistory::in_spool},
        {"drains", &LineHistory::drains},
    });

std::string file_name(const std::string& node) { return "lines-" + node; }

std::string to_text(const LineHistory& history) {
  std::string text;
  for (const auto& [name, list] : kLists) {
    if (history.is_blank && list == &LineHistory::first_seen) continue;
    text += name;
    for (const uint64_t line : history.*list) text += fmt::format(" {}", line);
    text += '\n';
  }
  return text;
}

}  // namespace

LineHistory LineHistory::of(const std::string& node) {
  LineHistory history;
  for (const std::string text = NodeState::load_persistent(file_name(node));
       const std::string_view line : lines_of(text)) {
    for (const auto& [name, list] : kLists) {
      if (line.substr(0, line.find(' ')) != name) continue;
      if (list == &LineHistory::first_seen) history.is_blank = false;
      for (const std::string_view word : split(line.substr(name.size()), " "))
        (history.*list).insert(parse_number(word).value_or(0));
    }
  }
  return history;
}

void LineHistory::change(const std::string& node, const std::function<void(LineHistory&)>& change) {
  const Fd lock = NodeState::lock(file_name(node));
  const LineHistory before = of(node);
  LineHistory after = before;
  change(after);
  if (after != before) NodeState::save_persistent(file_name(node), to_text(after));
}

}  // namespace steward::health
