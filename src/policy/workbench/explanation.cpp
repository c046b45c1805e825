#include "policy/workbench/explanation.h"

#include "core/model/field_text.h"

#include "core/base/size.h"
#include "core/model/job_quantities.h"

namespace steward::workbench {
namespace {

using cli::Colour;
using cli::Palette;
using policy::Decision;
using policy::Mode;
using policy::Outcome;
using policy::Record;
using policy::Step;

std::string format_time(uint64_t nanoseconds) {
  const auto time = static_cast<double>(nanoseconds);
  if (time < 1e4) return fmt::format("{:.1f} µs", time / 1e3);
  return time < 1e6 ? fmt::format("{:.0f} µs", time / 1e3) : fmt::format("{:.1f} ms", time / 1e6);
}

std::pair<std::string_view, Colour> heading_of(const Step& step) {
  switch (step.outcome) {
    case Outcome::skipped: return {"skipped", Colour::dim};
    case Outcome::retry: return {"try again", Colour::yellow};
    case Outcome::error: return {"error", Colour::red};
    case Outcome::rejected:
      if (step.mode == Mode::enforce) return {"rejected", Colour::red};
      return {step.mode == Mode::warn ? "warned" : "would reject", Colour::yellow};
    case Outcome::passed: break;
  }
  if (step.edits.empty() && step.assignments.empty()) return {"passed", Colour::green};
  return {step.mode == Mode::shadow ? "would change" : "changed", Colour::yellow};
}

std::string render(const Edit& edit) {
  const std::string_view name = edit.field->name;
  return fmt::format("{}: {} -> {}", name, in_words(*edit.field, edit.from),
                     in_words(*edit.field, edit.to));
}

std::string render(const Assignment& assignment) {
  const std::string_view name = assignment.field;
  if (name == "script") return "script: rewritten";
  return fmt::format("{}: {} -> {}", printable(name), shown(name, assignment.from),
                     shown(name, assignment.to));
}

Strings details_of(const Step& step, const Decision& decision) {
  Strings lines;
  const auto add = [&](std::string_view label, std::string_view text) {
    for (const std::string_view line : split(text, "\n"))
      lines.push_back(std::string(label) + printable(line));
  };
  step.for_each_change([&](const auto& change) { lines.push_back(render(change)); });
  for (const policy::DroppedPartition& dropped : decision.dropped) {
    if (contains(step.offered_partitions, dropped.name))
      add(fmt::format("leaves out {}, for {}: ", dropped.name, dropped.rule), dropped.reason);
  }
  for (const std::string& account : step.accounts_to_join)
    add("would add the user to account ", account);
  for (const std::string& line : step.for_log) add("logs: ", line);
  for (const std::string& line : step.for_user) add("says: ", line);
  if (step.error_code != 0) add("returns ", std::to_string(step.error_code));
  add("", step.reason);
  return lines;
}

std::string table_of(const Record& record, const policy::Policy& policy, Palette paint) {
  const Decision& decision = record.decision;
  if (policy.rules.empty()) return "  There are no rules.\n";
  if (decision.steps.empty() && record.context.sender_is_operator)
    return "  An operator's update passes the built-in rules.\n";

  Strings names;
  for (const policy::ConfiguredRule& rule : policy.rules)
    names.insert(names.end(), rule.step_names.begin(), rule.step_names.end());
  size_t width = 0;
  for (const std::string& name : names) width = std::max(width, name.size());

  std::string text;
  for (const Step& step : decision.steps) {
    const auto [heading, colour] = heading_of(step);
    text += fmt::format("  {:{}}  {}  {}\n", step.rule, width,
                        paint(colour, fmt::format("{:12}", heading)),
                        paint(Colour::dim, fmt::format("{:>8}", format_time(step.nanoseconds))));
    text += indented(join(details_of(step, decision), "\n"), 6);
  }
  for (size_t i = decision.steps.size(); i < names.size(); ++i)
    text += paint(Colour::dim, fmt::format("  {:{}}  not reached", names[i], width)) + '\n';
  return text;
}

std::string verdict_of(const Round& round, Palette paint) {
  const Decision& last = round.records.back().decision;
  std::string text = paint(Colour::green, "Accepted.");
  if (!round.is_accepted()) {
    text = paint(Colour::red,
                 last.rule.empty() ? "Rejected." : fmt::format("Rejected by {}.", last.rule));
  }
  const std::string message = round.user_message();
  return message.empty() ? text + '\n' : text + " The user sees:\n" + indented(message, 2);
}

std::string render(const Round& round, const policy::Policy& policy, Palette paint) {
  std::string text;
  for (size_t i = 0; const Record& record : round.records) {
    const Request& request = record.request;
    std::string title = request.update ? "The update"
                                       : fmt::format("The {} job of {}", name_of(request.kind),
                                                     printable(record.context.user->name));
    if (request.component || round.records.size() > 1) title += fmt::format(", component {}", i++);
    text += paint(Colour::bold, title) + '\n' + table_of(record, policy, paint);
  }
  return text + verdict_of(round, paint);
}

}  // namespace

std::string shown(std::string_view field, const FieldValue& value) {
  if (const auto* text = std::get_if<std::string>(&value))
    return text->empty() ? "unset" : printable(*text);
  const auto* number = std::get_if<uint64_t>(&value);
  if (number == nullptr || *number == kUnlimited) return to_string(value);
  if (field.starts_with("time_")) return format_minutes(*number);
  if (!field.starts_with("min_mem_") || *number == 0) return to_string(value);
  return mebibytes_text(*number);
}

std::string in_words(const Field& field, const FieldValue& value) {
  const std::string text = field_text(field, value);
  return text.empty() ? "unset" : printable(text);
}

std::string shown(std::string_view field, const ScriptValue& value) {
  constexpr double kNoValue16 = 0xfffe;
  constexpr double kNoValue = 0xfffffffe;
  if (const auto* text = std::get_if<std::string>(&value)) return shown(field, FieldValue(*text));
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* list = std::get_if<NumberedTexts>(&value))
    return printable(join(list->items, " "));
  const auto* number = std::get_if<double>(&value);
  const bool has_unit = field.starts_with("time_") || field.starts_with("min_mem_");
  if (number == nullptr || *number == kNoValue || *number >= 0x1p64 ||
      (*number == kNoValue16 && !has_unit))
    return "unset";
  if (*number == kNoValue + 1) return "unlimited";
  return *number >= 0 ? shown(field, FieldValue(static_cast<uint64_t>(*number)))
                      : fmt::format("{}", *number);
}

std::string indented(std::string_view text, size_t margin) {
  std::string lines;
  if (text.empty()) return lines;
  for (const std::string_view line : lines_of(text))
    lines.append(line.empty() ? 0 : margin, ' ').append(line).push_back('\n');
  return lines;
}

std::string explanation(const Trial& trial, const policy::Policy& policy, Palette paint) {
  Strings parts;
  if (!trial.submission.records.empty()) parts.push_back(render(trial.submission, policy, paint));
  if (trial.update) parts.push_back(render(*trial.update, policy, paint));
  if (!trial.notes.empty()) parts.push_back(join(trial.notes, "\n") + '\n');
  return join(parts, "\n");
}

std::string explanation_json(const Trial& trial) {
  std::string text;
  JsonWriter json(text);
  const auto write_round = [&](std::string_view key, const Round& round) {
    json.key(key).array(round.records, [&](const Record& record) { write_record(record, json); });
  };
  json.object([&] {
    json.key("accepted").boolean(trial.last().is_accepted());
    json.key("message").text(trial.last().user_message());
    write_round("submission", trial.submission);
    if (trial.update) write_round("update", *trial.update);
    json.key("notes").texts(trial.notes);
  });
  return text + '\n';
}

}  // namespace steward::workbench
