#include "server/decisions/log_lines.h"

#include <cstring>
#include <ranges>

#include "core/base/hash.h"
#include "core/base/json.h"
#include "core/model/field_text.h"

namespace steward::decisions {
namespace {

/// No text in a line can look like this, because its quotes would be escaped.
constexpr std::string_view kRejectionMark = R"("decision":{"answer":"reject")";
constexpr size_t kLongestOption = 200;
constexpr size_t kLongestMessage = 4000;

FieldValue field_value_in(const Json& value, const Field& field) {
  if (field.text != nullptr) return value.get<std::string>();
  return value.is_string() ? kUnlimited : value.get<uint64_t>();
}

/// Slurm's commands send these with every job.
bool is_sent_by_default(const Field& field, const FieldValue& value) {
  return field.text == &JobSpec::work_dir ||
         (field.text == &JobSpec::std_in && value == FieldValue("/dev/null")) ||
         field.number == &JobSpec::pn_min_cpus;
}

std::string describe_request(const Json& request) {
  const bool is_update = request.contains("update");
  std::string text =
      is_update ? fmt::format("update of job {}", request["update"].at("job_id").get<uint32_t>())
                : request.at("kind").get<std::string>() + " job";
  if (request.contains("component"))
    text += fmt::format(", component {}", request["component"].get<uint32_t>());
  const Json& job = request.at("job");
  const char* separator = ": ";
  for (const auto& [name, item] : job.items()) {
    const Field* field = find_field(name);
    if (field == nullptr) continue;
    const FieldValue value = field_value_in(item, *field);
    if (!is_update && is_sent_by_default(*field, value)) continue;
    std::string option = as_option(*field, value);
    if (is_update && value == FieldValue("")) option = fmt::format("{}=", field->option);
    if (field->number == &JobSpec::min_nodes && job.value("max_nodes", item) != item)
      option += '-' + job["max_nodes"].dump();
    if (option.empty()) continue;
    text.append(std::exchange(separator, " ")).append(truncate(option, kLongestOption));
    if (option.size() > kLongestOption) text += "...";
  }
  return printable(text);
}

/// A Lua rule gives its reason in the lines that it sends to the user.
std::string message_in(const Json& decision) {
  std::string message = decision.value("reason", "");
  for (const Json& step : decision.at("steps")) {
    if (message.empty() && step.at("rule") == decision.value("rule", ""))
      message = join(step.value("for_user", Strings()), "\n");
  }
  Strings lines;
  for (const std::string_view line : lines_of(truncate(message, kLongestMessage)))
    lines.push_back(printable_with_colour(line));
  return join(lines, "\n");
}

uint32_t sender_of(const Json& request) {
  return request.at(request.contains("update") ? "sender" : "owner").get<uint32_t>();
}

std::string changes_in(const Json& step) {
  Strings changes;
  for (const Json& change : step.value(step.contains("edits") ? "edits" : "assignments", Json())) {
    const auto side = [&](const char* key) {
      const Json value = change.value(key, Json());
      const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
      return value.is_null() ? "nothing" : printable(truncate(text, kLongestOption));
    };
    const std::string field = printable(change.at("field").get<std::string>());
    changes.push_back(change.contains("from") || change.contains("to")
                          ? fmt::format("{}: from {} to {}", field, side("from"), side("to"))
                          : field);
  }
  return join(changes, "\n");
}

void add_examples(std::string_view line, std::vector<RuleExample>& found) {
  const Json record = Json::parse(line);
  const Json& request = record.at("request");
  for (const Json& step : record.at("decision").at("steps")) {
    const bool is_rejection = step.at("outcome") == "rejected";
    const std::string effect =
        is_rejection ? printable(step.value("reason", join(step.value("for_user", Strings()), " ")))
                     : changes_in(step);
    if (is_rejection || !effect.empty())
      found.push_back({step.at("rule"), is_rejection, record.at("time"),
                       static_cast<int64_t>(stable_hash(line)), sender_of(request),
                       step.value("mode", "enforce"), describe_request(request),
                       std::string(truncate(effect, kLongestMessage))});
  }
}

LoggedRejection read_rejection(std::string_view line) {
  const Json record = Json::parse(line);
  const Json& request = record.at("request");
  const Json& decision = record.at("decision");
  return {sender_of(request),
          stable_hash(line),
          {record.at("time").get<int64_t>(), describe_request(request),
           printable(decision.value("rule", "")), message_in(decision)}};
}

}  // namespace

std::vector<LoggedRejection> rejections_in(std::string_view lines) {
  std::vector<LoggedRejection> found;
  while (const void* mark =
             memmem(lines.data(), lines.size(), kRejectionMark.data(), kRejectionMark.size())) {
    const auto at = static_cast<size_t>(static_cast<const char*>(mark) - lines.data());
    const size_t start = lines.rfind('\n', at) + 1;
    const size_t end = std::min(lines.find('\n', at), lines.size());
    try {
      found.push_back(read_rejection(lines.substr(start, end - start)));
    } catch (const Json::exception&) {  // NOLINT(bugprone-empty-catch): a full disk can cut a line
    }
    lines.remove_prefix(end);
  }
  return found;
}

std::vector<RuleExample> examples_in(std::string_view lines) {
  constexpr std::array<std::string_view, 3> kMarks{R"("outcome":"rejected")", R"("edits":[)",
                                                   R"("assignments":[)"};
  int lines_left = 300;
  std::vector<RuleExample> found;
  for (const auto all = lines_of(lines); const std::string_view line : std::views::reverse(all)) {
    const auto has = [&](std::string_view mark) {
      return memmem(line.data(), line.size(), mark.data(), mark.size()) != nullptr;
    };
    if (std::ranges::none_of(kMarks, has)) continue;
    try {
      add_examples(line, found);
    } catch (const Json::exception&) {  // NOLINT(bugprone-empty-catch): a full disk can cut a line
    }
    if (--lines_left == 0) break;
  }
  return found;
}

std::optional<int64_t> time_of_first_line(std::string_view lines) {
  const Json record =
      Json::parse(lines.substr(0, lines.find('\n')), nullptr, /*allow_exceptions=*/false);
  const auto time = record.find("time");
  return time != record.end() && time->is_number() ? std::optional(time->get<int64_t>())
                                                   : std::nullopt;
}

}  // namespace steward::decisions
