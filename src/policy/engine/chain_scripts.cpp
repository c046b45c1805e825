// How the chain runs scripts.
#include "policy/engine/chain.h"

namespace steward::policy {
namespace {

void add_steps(const ConfiguredRule& rule, Mode mode, std::vector<Step>& steps) {
  for (const std::string& name : rule.step_names)
    steps.push_back({.rule = name, .mode = mode, .is_from_script = true});
}

}  // namespace

void Chain::call_script(const ConfiguredRule& rule, std::span<const Step> earlier,
                        std::span<Step> steps) const {
  // In shadow mode the modules stop where they would stop if they were enforced.
  const bool only_warns = rule.mode == Mode::warn;
  rule.rule->as_script()->run({input_.request, input_.context, input_.live, earlier, only_warns,
                               only_warns || !stops_on_error(rule)},
                              steps);
  for (Step& step : steps) {
    if (step.outcome == Outcome::rejected && !rule.message.empty()) step.reason = rule.message;
  }
}

/// Copies the script's steps from the actual decision. Returns false if the script has to run
/// again.
bool Chain::repeat_script(const ScriptRun& script_run, std::span<Step> steps) const {
  if (input_.actual == nullptr) return false;
  const std::span actual(input_.actual->steps);
  if (script_run.rule->mode == Mode::shadow &&
      std::ranges::any_of(actual.first(script_run.first_step), &Step::edits_in_shadow))
    return false;
  for (size_t i = 0; i < steps.size(); ++i) {
    steps[i] = actual[script_run.first_step + i];
    steps[i].mode = mode_of(*script_run.rule);
  }
  return true;
}

void Chain::run_script(const ConfiguredRule& rule) {
  if (rule.step_names.empty()) return;
  std::vector<Step>& all = decision_.steps;
  ScriptRun& script_run =
      script_runs_.emplace_back(ScriptRun{&rule, all.size(), added_partitions().size()});
  add_steps(rule, mode_of(rule), all);
  const std::span<Step> steps = std::span(all).subspan(script_run.first_step);

  Step whole;
  attempt(whole, [&] {
    script_run.applied = is_in_scope(rule);
    if (script_run.applied) {
      if (!repeat_script(script_run, steps))
        call_script(rule, std::span(all).first(script_run.first_step), steps);
    } else if (input_.detail == Detail::full) {
      for (Step& step : steps) step.reason = why_skipped(rule);
    }
  });
  if (whole.reports_problem()) {
    for (Step& step : steps)
      step = {.rule = step.rule,
              .mode = mode_of(rule),
              .outcome = whole.outcome,
              .refusal = whole.refusal,
              .reason = whole.reason};
  }

  for (size_t i = script_run.first_step; i < all.size(); ++i) {
    if (all[i].reports_problem()) conclude(rule, all[i]);
    if (all[i].takes_effect()) {
      job_.resend(all[i].edits);
      renew_defaults(all[i]);
    }
    if (!is_open()) all.resize(i + 1);
  }
}

/// A script does not expect to see its own edits, so it is not run after every later change. But a
/// later rule must not let a job bypass the script, by adding a partition or by making its `when`
/// match. In those cases the script runs again, and only its verdict counts.
void Chain::rerun_script(const ScriptRun& script_run) {
  const ConfiguredRule& rule = *script_run.rule;
  const std::span<Step> steps =
      std::span(decision_.steps).subspan(script_run.first_step, rule.step_names.size());
  if (rule.mode == Mode::shadow ||
      (script_run.applied && script_run.added_partitions == added_partitions().size()))
    return;

  std::vector<Step> earlier = decision_.steps;
  if (script_run.applied) {
    earlier.resize(script_run.first_step);
    earlier.push_back({.edits = {{&field_of(&JobSpec::partition), {}, *job_.spec().partition}}});
  }
  std::vector<Step> again;
  add_steps(rule, mode_of(rule), again);
  for (size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].reports_problem()) again[i].reason = "the module has already reported a problem";
  }
  attempt(again.front(), [&] {
    if (is_in_scope(rule)) call_script(rule, earlier, again);
  });

  for (size_t i = 0; i < steps.size() && is_open(); ++i) {
    steps[i].nanoseconds += again[i].nanoseconds;
    if (!again[i].reports_problem()) continue;
    conclude(rule, again[i]);
    // An ignored error must not undo the edits that later rules have seen.
    if (is_open() && again[i].outcome == Outcome::error) {
      steps[i].for_log.push_back("failed when it was run again: " + again[i].reason);
    } else {
      steps[i].outcome = again[i].outcome;
      steps[i].reason = again[i].reason;
      steps[i].is_over_limit = again[i].is_over_limit;
    }
  }
}

}  // namespace steward::policy
