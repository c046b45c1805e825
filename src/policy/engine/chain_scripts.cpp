// A script's place in the chain.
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
  // In shadow mode the modules stop where they would in earnest.
  const bool only_warns = rule.mode == Mode::warn;
  rule.rule->as_script()->run({question_.request, question_.context, question_.live, earlier,
                               only_warns, only_warns || !stops_on_error(rule)},
                              steps);
  for (Step& step : steps) {
    if (step.outcome == Outcome::rejected && !rule.message.empty()) step.reason = rule.message;
  }
}

/// False if the script has to run.
bool Chain::repeat_script(const Visit& visit, std::span<Step> steps) const {
  if (question_.actual == nullptr) return false;
  const std::span actual(question_.actual->steps);
  if (visit.rule->mode == Mode::shadow &&
      std::ranges::any_of(actual.first(visit.first_step), &Step::edits_in_shadow))
    return false;
  for (size_t i = 0; i < steps.size(); ++i) {
    steps[i] = actual[visit.first_step + i];
    steps[i].mode = mode_of(*visit.rule);
  }
  return true;
}

void Chain::run_script(const ConfiguredRule& rule) {
  if (rule.step_names.empty()) return;
  std::vector<Step>& all = decision_.steps;
  Visit& visit = visits_.emplace_back(Visit{&rule, all.size(), added_partitions().size()});
  add_steps(rule, mode_of(rule), all);
  const std::span<Step> steps = std::span(all).subspan(visit.first_step);

  Step whole;
  attempt(whole, [&] {
    visit.applied = is_in_scope(rule);
    if (visit.applied) {
      if (!repeat_script(visit, steps))
        call_script(rule, std::span(all).first(visit.first_step), steps);
    } else if (question_.detail == Detail::full) {
      for (Step& step : steps) step.reason = why_skipped(rule);
    }
  });
  if (whole.has_spoken()) {
    for (Step& step : steps)
      step = {.rule = step.rule,
              .mode = mode_of(rule),
              .outcome = whole.outcome,
              .refusal = whole.refusal,
              .reason = whole.reason};
  }

  for (size_t i = visit.first_step; i < all.size(); ++i) {
    if (all[i].has_spoken()) conclude(rule, all[i]);
    if (all[i].takes_effect()) {
      job_.resend(all[i].edits);
      renew_defaults(all[i]);
    }
    if (!is_open()) all.resize(i + 1);
  }
}

/// A script is not written to see its own edits, so it is not shown every later change. But no rule
/// may carry a job past it: into a partition that it has not seen, or into its `when`. Only its
/// verdict counts then.
void Chain::ask_again(const Visit& visit) {
  const ConfiguredRule& rule = *visit.rule;
  const std::span<Step> steps =
      std::span(decision_.steps).subspan(visit.first_step, rule.step_names.size());
  if (rule.mode == Mode::shadow ||
      (visit.applied && visit.added_partitions == added_partitions().size()))
    return;

  std::vector<Step> earlier = decision_.steps;
  if (visit.applied) {
    earlier.resize(visit.first_step);
    earlier.push_back({.edits = {{&field_of(&JobSpec::partition), {}, *job_.spec().partition}}});
  }
  std::vector<Step> again;
  add_steps(rule, mode_of(rule), again);
  for (size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].has_spoken()) again[i].reason = "it has spoken already";
  }
  attempt(again.front(), [&] {
    if (is_in_scope(rule)) call_script(rule, earlier, again);
  });

  for (size_t i = 0; i < steps.size() && is_open(); ++i) {
    steps[i].nanoseconds += again[i].nanoseconds;
    if (!again[i].has_spoken()) continue;
    conclude(rule, again[i]);
    // An error that is let pass must not take back the edits that later rules have seen.
    if (is_open() && again[i].outcome == Outcome::error) {
      steps[i].for_log.push_back("failed when it was asked again: " + again[i].reason);
    } else {
      steps[i].outcome = again[i].outcome;
      steps[i].reason = again[i].reason;
      steps[i].is_over_limit = again[i].is_over_limit;
    }
  }
}

}  // namespace steward::policy
