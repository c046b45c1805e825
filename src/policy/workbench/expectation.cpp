#include "policy/workbench/expectation.h"

#include <array>

#include "policy/engine/job_values.h"
#include "policy/workbench/description.h"
#include "policy/workbench/explanation.h"

namespace steward::workbench {
namespace {

using policy::Outcome;
using policy::Record;
using policy::Step;

constexpr std::array<std::string_view, 3> kVerdictNames{"accepted", "rejected", "error"};

/// `gres:gpu:2`, `gres/gpu:2` and `gres/gpu=2` are one thing in different releases.
std::string in_one_spelling(std::string_view field, std::string text) {
  if (field.find("tres") == std::string_view::npos && field != "gres") return text;
  std::ranges::replace(text, '=', ':');
  Strings items;
  for (std::string_view item : split(text, ",")) {
    if (item.starts_with("gres:") || item.starts_with("gres/")) item.remove_prefix(5);
    items.emplace_back(item);
  }
  return join(items, ",");
}

void check_field_name(const Yaml& value) {
  const std::string& name = value.key();
  if (find_field_for_rules(name) != nullptr || name.starts_with(Assignment::kEnvironment) ||
      slurm::JobDesc::takes(name) != slurm::JobDesc::Takes::unknown_field)
    return;
  const std::vector<std::string_view> known = policy::field_names();
  const auto guess = nearest(name, known);
  value.fail(
      "a job has no field {}; {}", excerpt(name),
      guess ? fmt::format("did you mean '{}'?", *guess) : "the fields are " + join(known, ", "));
}

std::string wanted_value(const Yaml& value) {
  const std::string& name = value.key();
  std::string text = value.text_or("unset");
  if (text == "unset" || text == "0") return text;
  if (name.starts_with("time_")) return shown(name, FieldValue(read_minutes(value)));
  if (name.starts_with("min_mem_")) return shown(name, FieldValue(value.size_or(0) >> 20));
  return in_one_spelling(name, printable(text));
}

/// In the notation of `wanted`, where a field has two: a script's `1`, and a rule's `true`.
std::string actual_value(const slurm::CapturedJob& job, const std::string& name,
                         const std::string& wanted) {
  const Field* field = find_field_for_rules(name);
  if (field == nullptr) return in_one_spelling(name, shown(name, job.field(name)));
  const FieldValue value = field->get(job.spec());
  std::string for_scripts = in_one_spelling(name, shown(field->name, value));
  return for_scripts == wanted || field->text != nullptr ? for_scripts : in_words(*field, value);
}

bool is_part_of(std::string_view step, const std::string& rule) {
  return step == rule || step.starts_with(rule + '/');
}

/// The names of the steps of which `holds` is true.
template <class Holds>
Strings steps_where(const Round& round, const Holds& holds) {
  Strings names;
  for (const Record& record : round.records) {
    for (const Step& step : record.decision.steps) {
      if (holds(step) && !contains(names, step.rule)) names.push_back(step.rule);
    }
  }
  return names;
}

Strings failed_steps(const Round& round) {
  return steps_where(round, [](const Step& step) { return step.outcome == Outcome::error; });
}

bool has_acted(const Step& step) {
  return step.reports_problem() || !step.edits.empty() || !step.assignments.empty() ||
         !step.for_user.empty() || !step.accounts_to_join.empty();
}

}  // namespace

Expectation::Expectation(const Yaml& settings) : rule_(settings["rule"]) {
  if (!settings.has("expect"))
    settings.fail("this case lacks 'expect: accepted' or 'expect: rejected'");
  verdict_ =
      static_cast<Verdict>(settings["expect"].choice({kVerdictNames.begin(), kVerdictNames.end()}));

  const Yaml message = settings["message"];
  is_silent_ = settings.has("message") && !message.is_list() && message.text_or("").empty();
  for (const Yaml& part : is_silent_ ? std::vector<Yaml>() : message.items())
    message_parts_.emplace_back(trim(part.text()));

  const Yaml fields = settings["fields"];
  if (fields && verdict_ == Verdict::rejected) fields.fail("a rejected job has no 'fields'");
  for (const Yaml& component : fields.items()) {
    Fields& wanted = components_.emplace_back();
    for (const Yaml& value : component.entries()) {
      check_field_name(value);
      wanted.emplace_back(value.key(), wanted_value(value));
    }
  }
}

void Expectation::check_against(const policy::Policy& policy) const {
  if (!rule_) return;
  std::vector<std::string_view> names;
  for (const policy::ConfiguredRule& rule : policy.rules) {
    if (!contains(rule.step_names, rule.name)) names.push_back(rule.name);
    names.insert(names.end(), rule.step_names.begin(), rule.step_names.end());
  }
  rule_.choice(names);
}

Strings Expectation::differences(const Trial& trial, bool has_update) const {
  if (has_update && !trial.update) return {"the job that was to be updated is rejected"};
  const Round& round = trial.last();
  // A rule that fails must not count as a rejection, nor go unnoticed under on_error: accept.
  Verdict verdict = round.is_accepted() ? Verdict::accepted : Verdict::rejected;
  if (!failed_steps(round).empty() || !failed_steps(trial.submission).empty())
    verdict = Verdict::error;
  if (verdict != verdict_) {
    return {fmt::format("verdict: expected {}, found {}",
                        kVerdictNames[static_cast<size_t>(verdict_)],
                        kVerdictNames[static_cast<size_t>(verdict)])};
  }
  Strings found;
  compare_rule(round, found);
  compare_message(round, found);
  compare_fields(trial, found);
  return found;
}

void Expectation::compare_rule(const Round& round, Strings& found) const {
  if (!rule_) return;
  Strings actual = verdict_ == Verdict::error ? failed_steps(round) : steps_where(round, has_acted);
  if (verdict_ == Verdict::rejected) actual = {round.records.back().decision.rule};
  std::erase(actual, "");
  const std::string wanted = rule_.text();
  if (std::ranges::any_of(actual,
                          [&](const std::string& name) { return is_part_of(name, wanted); }))
    return;
  found.push_back(fmt::format("rule: expected {}, found {}", wanted,
                              actual.empty() ? "none" : join(actual, ", ")));
}

void Expectation::compare_message(const Round& round, Strings& found) const {
  const std::string message = round.user_message();
  const std::string actual = message.empty() ? "none" : '"' + printable(message) + '"';
  if (is_silent_ && !message.empty()) found.push_back("message: expected none, found " + actual);
  for (const std::string& part : message_parts_) {
    if (message.find(part) == std::string::npos)
      found.push_back(
          fmt::format("message: expected \"{}\" in it, found {}", printable(part), actual));
  }
}

void Expectation::compare_fields(const Trial& trial, Strings& found) const {
  if (!components_.empty() && components_.size() != trial.jobs.size()) {
    found.push_back(fmt::format("components: 'fields' has {}, and the job {}", components_.size(),
                                trial.jobs.size()));
    return;
  }
  for (size_t i = 0; i < components_.size(); ++i) {
    for (const auto& [name, wanted] : components_[i]) {
      const std::string actual = actual_value(trial.jobs[i], name, wanted);
      if (actual == wanted) continue;
      found.push_back(fmt::format("{}{}: expected {}, found {}", printable(name),
                                  components_.size() > 1 ? fmt::format(" of component {}", i) : "",
                                  wanted, actual));
    }
  }
}

}  // namespace steward::workbench
