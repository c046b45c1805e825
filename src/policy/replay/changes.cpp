#include "policy/replay/changes.h"

#include <fmt/core.h>

namespace steward::policy {
namespace {

using Kind = Change::Kind;

const Step* step_named(const Decision& decision, const std::string& rule) {
  const auto found = std::ranges::find(decision.steps, rule, &Step::rule);
  return found == decision.steps.end() ? nullptr : &*found;
}

bool changes_the_job(const Step* step) {
  return step != nullptr && step->takes_effect() &&
         !(step->edits.empty() && step->assignments.empty());
}

bool does_the_same(const Step& step, const Step* other) {
  if (!changes_the_job(&step) || !changes_the_job(other))
    return changes_the_job(&step) == changes_the_job(other);
  const auto same = [](const auto& a, const auto& b) { return a.field == b.field && a.to == b.to; };
  return std::ranges::equal(step.edits, other->edits, same) &&
         std::ranges::equal(step.assignments, other->assignments, same);
}

const Step* first_that_differs(const Decision& these, const Decision& others) {
  const auto found = std::ranges::find_if(these.steps, [&](const Step& step) {
    return !does_the_same(step, step_named(others, step.rule));
  });
  return found == these.steps.end() ? nullptr : &*found;
}

std::string shown(const ScriptValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* number = std::get_if<double>(&value)) return fmt::format("{}", *number);
  return "unset";
}

struct Rewrite {
  std::string from;
  std::string to;
};
using Rewrites = std::map<std::string, Rewrite, std::less<>>;

void add_rewrites(const Step& step, Rewrites& all) {
  const auto add = [&](std::string_view field, std::string from, std::string to) {
    all.try_emplace(std::string(field), Rewrite{.from = std::move(from)}).first->second.to =
        std::move(to);
  };
  for (const Edit& edit : step.edits)
    add(edit.field->name, to_string(edit.from), to_string(edit.to));
  for (const Assignment& each : step.assignments) {
    if (each.is_private()) {
      add(each.field, "as sent", "set by Lua");
    } else if (find_field(each.field) == nullptr) {
      add(each.field, shown(each.from), shown(each.to));
    }
  }
}

Rewrites rewrites_of(const Decision& decision) {
  Rewrites all;
  for (const Step& step : decision.steps) {
    if (step.takes_effect()) add_rewrites(step, all);
  }
  return all;
}

/// Empty if both sets of rewrites give the same job, whichever rules made them.
std::string describe_difference(Rewrites old, Rewrites now) {
  for (const auto& [field, rewrite] : old)
    now.try_emplace(field, Rewrite{rewrite.from, rewrite.from});
  Strings lines;
  for (const auto& [field, rewrite] : now) {
    const std::string& was = old.try_emplace(field, Rewrite{.to = rewrite.from}).first->second.to;
    if (was != rewrite.to) lines.push_back(fmt::format("{}: {} -> {}", field, was, rewrite.to));
  }
  return join(lines, "\n");
}

bool warns(const Step* step) {
  return step != nullptr && step->mode == Mode::warn && step->outcome == Outcome::rejected;
}

}  // namespace

std::vector<Change> changes_between(const Decision& old, const Decision& now) {
  if (now.answer == Answer::reject) {
    if (old.answer != Answer::reject) return {{Kind::rejected, now.rule, now.reason}};
    if (old.rule == now.rule) return {};
    return {{Kind::other_rule, now.rule, now.reason}};
  }
  if (old.answer == Answer::reject) return {{Kind::accepted, old.rule, old.reason}};

  std::vector<Change> changes;
  const Step* cause = first_that_differs(now, old);
  if (cause == nullptr) cause = first_that_differs(old, now);
  if (cause != nullptr) {
    std::string detail = describe_difference(rewrites_of(old), rewrites_of(now));
    if (!detail.empty()) changes.push_back({Kind::edited, cause->rule, std::move(detail)});
  }
  for (const Step& step : now.steps) {
    if (warns(&step) && !warns(step_named(old, step.rule)))
      changes.push_back({Kind::warned, step.rule, step.reason});
  }
  return changes;
}

std::vector<Change> changes_in_shadow(const Decision& decision) {
  std::vector<Change> changes;
  if (decision.answer != Answer::accept) return changes;
  for (const Step& step : decision.steps) {
    if (step.mode != Mode::shadow) continue;
    // The first rejection would end the chain, and nothing else would happen to the job.
    if (step.outcome == Outcome::rejected) return {{Kind::rejected, step.rule, step.reason}};
    if (step.outcome == Outcome::error) {
      changes.push_back({Kind::rejected, step.rule, step.reason});
    } else if (!step.edits.empty() || !step.assignments.empty()) {
      Rewrites rewrites;
      add_rewrites(step, rewrites);
      changes.push_back({Kind::edited, step.rule, describe_difference({}, std::move(rewrites))});
    }
  }
  return changes;
}

}  // namespace steward::policy
