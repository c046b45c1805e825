#include "policy/engine/chain.h"

#include "core/model/job_size.h"
#include "policy/engine/violations.h"

namespace steward::policy {

Decision Chain::run() {
  const std::vector<ConfiguredRule>& rules = input_.policy.rules;
  std::vector<Step>& steps = decision_.steps;
  steps.reserve(input_.policy.step_count);
  for (size_t i = 0; i < rules.size() && is_open(); ++i) {
    if (rules[i].rule->as_script() != nullptr) {
      run_script(rules[i]);
    } else {
      run_built_in(rules[i]);
    }
  }

  // The rules before the last edit saw an outdated job, so they judge again.
  size_t stale = steps.size();
  while (stale > 0 && (steps[stale - 1].edits.empty() || !steps[stale - 1].takes_effect())) --stale;
  for (size_t i = 0, step = 0; step + 1 < stale && is_open();
       step += rules[i++].step_names.size()) {
    if (rules[i].rule->as_script() == nullptr) judge_again(rules[i], steps[step]);
  }
  for (const ScriptRun& script_run : script_runs_) {
    if (script_run.first_step < stale && is_open() && input_.actual == nullptr)
      rerun_script(script_run);
  }
  if (is_open()) refuse_unknown_partition();
  if (is_open() && job_.is_update()) refuse_hidden_gpus();
  if (is_open() && input_.policy.needs.budget) call_on_acceptance();
  return std::move(decision_);
}

void Chain::call_on_acceptance() {
  size_t first_step = 0;
  for (const ConfiguredRule& rule : input_.policy.rules) {
    Step& step = decision_.steps[std::min(first_step, decision_.steps.size() - 1)];
    first_step += rule.step_names.size();
    const bool has_judged = step.outcome == Outcome::passed || step.outcome == Outcome::rejected;
    if (rule.rule->as_script() != nullptr || !has_judged || !is_open()) continue;
    const Outcome verdict = step.outcome;
    job_.record_into(step);
    attempt(step, [&] { rule.rule->on_acceptance(job_); });
    if (step.outcome != verdict) conclude(rule, step);
  }
}

bool Chain::is_operators_update() const {
  return job_.is_update() && input_.context.sender_is_operator;
}

bool Chain::applies(const ConfiguredRule& rule) const {
  // An update that changes nothing, such as a hold, gets here only so that scripts can see it.
  const std::optional<Funds>& funds = job_.context().funds;
  const bool changes_nothing =
      job_.is_update() && job_.as_sent() == JobSpec() && !(funds && funds->starts_rerun);
  if (job_.is_update() && (is_operators_update() || changes_nothing)) return false;
  return is_in_scope(rule);
}

bool Chain::is_in_scope(const ConfiguredRule& rule) const {
  if (rule.scope.covers(job_)) return true;
  return rule.type->places_jobs &&
         (job_.partitions().empty() || !job_.unknown_partition().empty()) &&
         rule.scope.covers(job_, Partition{.name = job_.unknown_partition()});
}

std::string Chain::why_skipped(const ConfiguredRule& rule) const {
  if (is_in_scope(rule))
    return is_operators_update() ? "an operator's update passes"
                                 : "the update changes no field that the rule can see";
  if (job_.partitions().empty() && !rule.type->places_jobs) return "the job is in no partition";
  const Partition unknown{.name = job_.unknown_partition()};
  Strings reasons;
  for (const Partition* partition :
       job_.partitions().empty() ? std::vector{&unknown} : job_.partitions()) {
    std::string reason = rule.scope.why_not(job_, *partition);
    if (!contains(reasons, reason)) reasons.push_back(std::move(reason));
  }
  return join(reasons, "\n");
}

/// The default QOS goes by account and partition, which the step may have changed.
void Chain::renew_defaults(const Step& step) {
  const auto moves_it = [](const Edit& edit) {
    return edit.field->stage == UpdateStage::placement;
  };
  if (!input_.live || !input_.policy.needs.defaults || std::ranges::none_of(step.edits, moves_it))
    return;
  job_.use_defaults(input_.live.controller->accounting_defaults(
      input_.request.owner, text_of(job_.spec().account),
      job_.partitions().empty() ? "" : job_.partitions().front()->name));
}

void Chain::run_built_in(const ConfiguredRule& rule) {
  Step& step = decision_.steps.emplace_back(Step{.rule = rule.name, .mode = mode_of(rule)});
  const Draft::Checkpoint before = job_.checkpoint();
  attempt(step, [&] {
    if (!applies(rule)) {
      if (input_.detail == Detail::full) step.reason = why_skipped(rule);
      return;
    }
    job_.record_into(step);
    rule.rule->amend(job_);
    if (step.takes_effect()) renew_defaults(step);
    if (rule.type->message_is_note() && !(step.edits.empty() && step.for_user.empty())) {
      for (const std::string_view line : split(rule.message, "\n"))
        job_.tell_user(std::string(line));
    }
    judge(rule, step);
  });
  if (step.reports_problem()) conclude(rule, step);
  if (!step.takes_effect()) job_.undo(step, before);
}

void Chain::judge(const ConfiguredRule& rule, Step& step) const {
  step.outcome = Outcome::passed;
  step.reason.clear();
  if (auto violation = find_violation(rule, input_.request, job_)) {
    step.outcome = violation->is_temporary ? Outcome::retry : Outcome::rejected;
    step.refusal = violation->refusal;
    step.reason = std::move(violation->message);
  }
}

void Chain::judge_again(const ConfiguredRule& rule, Step& step) {
  const bool lacks_its_edits = !step.takes_effect() && !step.edits.empty();
  if (rule.type->only_amends || step.reports_problem() || lacks_its_edits) return;
  attempt(step, [&] {
    if (applies(rule)) judge(rule, step);
  });
  if (step.reports_problem()) conclude(rule, step);
}

/// A broken script must not keep operators from holding and fixing jobs.
bool Chain::stops_on_error(const ConfiguredRule& rule) const {
  return !rule.accepts_on_error && !is_operators_update();
}

void Chain::conclude(const ConfiguredRule& rule, const Step& step) {
  const bool stops = step.outcome == Outcome::retry
                         ? mode_of(rule) != Mode::shadow
                         : mode_of(rule) == Mode::enforce &&
                               (step.outcome == Outcome::rejected || stops_on_error(rule));
  if (!stops) return;
  decision_.answer = step.outcome == Outcome::retry ? Answer::retry : Answer::reject;
  decision_.refusal = step.refusal;
  decision_.error_code = step.error_code;
  decision_.rule = step.rule;
  decision_.reason = step.reason;
  if (step.outcome == Outcome::error) {
    decision_.reason =
        fmt::format("The submit rule {} could not be checked: {}. Please tell the administrators.",
                    step.rule, step.reason);
  }
}

/// This applies in every partition, since the job could later be moved or enlarged to evade a rule.
void Chain::refuse_hidden_gpus() {
  if (!input_.policy.enforces_sizes || is_operators_update() ||
      !hides_gpus(input_.request.update->before, job_.spec()))
    return;
  decision_.answer = Answer::reject;
  decision_.refusal = Refusal::gres;
  decision_.reason =
      "An update can change how many GPUs a job asks for, but not their type or to none: Slurm "
      "could still allocate the old ones. Submit the job again.";
}

/// Slurm would refuse the job too, but it releases its locks first, and the partition could be
/// created in between.
void Chain::refuse_unknown_partition() {
  if (job_.unknown_partition().empty() || !input_.policy.affects_jobs()) return;
  decision_.answer = Answer::reject;
  decision_.refusal = Refusal::partition;
  decision_.reason =
      fmt::format("invalid partition specified: {}. 'sinfo -s' lists the partitions.",
                  printable(job_.unknown_partition()));
}

}  // namespace steward::policy
