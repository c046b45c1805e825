#include "commands/policy/replay_report.h"

#include <fmt/chrono.h>

#include "core/base/json_writer.h"

namespace steward::commands {
namespace {

using policy::Change;
using policy::Summary;

std::string with_commas(uint64_t count) {
  std::string text = std::to_string(count);
  for (size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, ",");
  return text;
}

std::string heading(Change::Kind kind, const std::string& rule) {
  constexpr std::array<std::string_view, 5> kHeadings{
      "Would be rejected by", "Would no longer be rejected by", "Would be rejected instead by",
      "Would be edited differently by", "Would get a new warning from"};
  return fmt::format("{} {}", kHeadings[static_cast<size_t>(kind)],
                     rule.empty() ? "Steward itself" : printable(rule));
}

std::string most_frequent(const Summary::Counts& counts) {
  constexpr size_t kShown = 5;
  std::vector<std::pair<std::string, uint64_t>> sorted(counts.begin(), counts.end());
  std::ranges::sort(sorted, [](const auto& a, const auto& b) {
    return std::tie(b.second, a.first) < std::tie(a.second, b.first);
  });
  Strings items;
  for (const auto& [name, count] : std::span(sorted).first(std::min(kShown, sorted.size())))
    items.push_back(fmt::format("{} ({})", printable(truncate(name, 60)), with_commas(count)));
  if (sorted.size() > kShown)
    items.push_back(fmt::format("and {} more", with_commas(sorted.size() - kShown)));
  return join(items, ", ");
}

std::string describe(const Summary::Example& example, Summary::Place place, const Strings& logs) {
  const time_t seconds = example.time / 1000;
  std::tm local{};
  localtime_r(&seconds, &local);
  std::string text = fmt::format("  {}:{}  {:%F %T}  {}, {}\n", logs[place.first], place.second,
                                 local, printable(example.user), printable(example.request));
  for (const std::string_view line : split(truncate(example.detail, 2000), "\n"))
    text += fmt::format("      {}\n", printable(line));
  return text;
}

void write_counts(JsonWriter& json, const Summary::Counts& counts) {
  json.object([&] {
    for (const auto& [name, count] : counts) json.key(name).number(count);
  });
}

void write_group(JsonWriter& json, const Summary::Group& group, const Strings& logs) {
  json.key("count").number(group.count);
  write_counts(json.key("accounts"), group.accounts);
  write_counts(json.key("users"), group.users);
  json.key("examples").array(group.examples, [&](const auto& entry) {
    json.object([&] {
      json.key("file").text(logs[entry.first.first]);
      json.key("line").number(entry.first.second);
      json.key("time").number(static_cast<uint64_t>(entry.second.time));
      json.key("user").text(entry.second.user);
      json.key("request").text(entry.second.request);
      json.key("detail").text(entry.second.detail);
    });
  });
}

}  // namespace

std::string replay_report(const Summary& summary, const Strings& logs) {
  std::string text = fmt::format("{} of {} recorded requests would be treated differently.\n",
                                 with_commas(summary.changed), with_commas(summary.decisions));
  if (summary.left_out != 0)
    text += fmt::format("{} more could not be replayed.\n", with_commas(summary.left_out));
  for (const auto& [key, group] : summary.groups) {
    text += fmt::format("\n{}: {}\n  accounts: {}\n  users:    {}\n",
                        heading(key.first, key.second), with_commas(group.count),
                        most_frequent(group.accounts), most_frequent(group.users));
    for (const auto& [place, example] : group.examples) text += describe(example, place, logs);
  }
  if (!summary.inaccuracies.empty()) text += "\nNot replayed faithfully:\n";
  for (const auto& [rule, causes] : summary.inaccuracies) {
    for (const auto& [cause, count] : causes) {
      text += fmt::format("  {} ({}): {}\n", rule.empty() ? "any rule" : rule, with_commas(count),
                          printable(cause));
    }
  }
  return text;
}

std::string replay_json(const Summary& summary, const Strings& logs) {
  std::string out;
  JsonWriter json(out);
  json.object([&] {
    json.key("requests").number(summary.decisions);
    json.key("changed").number(summary.changed);
    json.key("left_out").number(summary.left_out);
    json.key("damaged_lines").number(summary.damaged_lines);
    json.key("groups").array(summary.groups, [&](const auto& entry) {
      json.object([&] {
        json.key("change").text(Change::kKindNames[static_cast<size_t>(entry.first.first)]);
        json.key("rule").text(entry.first.second);
        write_group(json, entry.second, logs);
      });
    });
    json.key("unfaithful").object([&] {
      for (const auto& [rule, causes] : summary.inaccuracies) write_counts(json.key(rule), causes);
    });
  });
  return out + '\n';
}

}  // namespace steward::commands
