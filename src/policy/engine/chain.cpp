#include "policy/engine/chain.h"

#include "core/model/job_size.h"
#include "policy/engine/violations.h"

namespace steward::policy {

Decision Chain::run() {
  const std::vector<ConfiguredRule>& rules = question_.policy.rules;
  std::vector<Step>& steps = decision_.steps;
  steps.reserve(question_.policy.step_count);
  for (size_t i = 0; i < rules.size() && is_open(); ++i) {
    if (rules[i].rule->as_script() != nullptr) {
      run_script(rules[i]);
    } else {
      run_built_in(rules[i]);
    }
  }

  // The rules before the last edit saw a job that is gone.
  size_t stale = steps.size();
  while (stale > 0 && (steps[stale - 1].edits.empty() || !steps[stale - 1].takes_effect())) --stale;
  for (size_t i = 0, step = 0; step + 1 < stale && is_open();
       step += rules[i++].step_names.size()) {
    if (rules[i].rule->as_script() == nullptr) judge_again(rules[i], steps[step]);
  }
  for (const Visit& visit : visits_) {
    if (visit.first_step < stale && is_open() && question_.actual == nullptr) ask_again(visit);
  }
  if (is_open()) refuse_unknown_partition();
  if (is_open() && job_.is_update()) refuse_hidden_gpus();
  if (is_open() && question_.policy.needs.budget) announce_acceptance();
  return std::move(decision_);
}

void Chain::announce_acceptance() {
  size_t first_step = 0;
  for (const ConfiguredRule& rule : question_.policy.rules) {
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
  return job_.is_update() && question_.context.sender_is_operator;
}

bool Chain::applies(const ConfiguredRule& rule) const {
  // Such updates, as a hold, come this far only for a script's sake.
  const std::optional<Funds>& funds = job_.context().funds;
  const bool changes_nothing =
      job_.is_update() && job_.as_sent() == JobSpec() && !(funds && funds->starts_rerun);
  if (job_.is_update() && (is_operators_update() || changes_nothing)) return false;
  return is_in_scope(rule);
}

bool Chain::is_in_scope(const ConfiguredRule& rule) const {
  const auto is_covered = [&](const Partition* each) { return rule.scope.covers(job_, *each); };
  if (std::ranges::any_of(job_.partitions(), is_covered)) return true;
  return rule.type->places_jobs &&
         (job_.partitions().empty() || !job_.unknown_partition().empty()) &&
         rule.scope.covers(job_, Partition{.name = job_.unknown_partition()});
}

std::string Chain::why_skipped(const ConfiguredRule& rule) const {
  if (is_in_scope(rule))
    return is_operators_update() ? "an operator's update passes"
                                 : "the update changes nothing that it sees";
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
  if (!question_.live || !question_.policy.needs.defaults ||
      std::ranges::none_of(step.edits, moves_it))
    return;
  job_.use_defaults(question_.live.controller->accounting_defaults(
      question_.request.owner, text_of(job_.spec().account),
      job_.partitions().empty() ? "" : job_.partitions().front()->name));
}

void Chain::run_built_in(const ConfiguredRule& rule) {
  Step& step = decision_.steps.emplace_back(Step{.rule = rule.name, .mode = mode_of(rule)});
  attempt(step, [&] {
    if (!applies(rule)) {
      if (question_.detail == Detail::full) step.reason = why_skipped(rule);
      return;
    }
    job_.record_into(step);
    rule.rule->amend(job_);
    if (step.takes_effect()) renew_defaults(step);
    if (rule.type->only_amends && !(step.edits.empty() && step.for_user.empty())) {
      for (const std::string_view line : split(rule.message, "\n"))
        job_.tell_user(std::string(line));
    }
    judge(rule, step);
  });
  if (step.has_spoken()) conclude(rule, step);
  if (!step.takes_effect()) job_.undo(step);
}

void Chain::judge(const ConfiguredRule& rule, Step& step) const {
  step.outcome = Outcome::passed;
  step.reason.clear();
  if (auto objection = find_objection(rule, question_.request, job_)) {
    step.outcome = objection->is_temporary ? Outcome::retry : Outcome::rejected;
    step.refusal = objection->refusal;
    step.reason = std::move(objection->message);
  }
}

void Chain::judge_again(const ConfiguredRule& rule, Step& step) {
  const bool lacks_its_edits = !step.takes_effect() && !step.edits.empty();
  if (rule.type->only_amends || step.has_spoken() || lacks_its_edits) return;
  attempt(step, [&] {
    if (applies(rule)) judge(rule, step);
  });
  if (step.has_spoken()) conclude(rule, step);
}

/// A broken script must not keep operators from holding and mending jobs.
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

/// In any partition, since the job could afterwards be moved or grown past a rule.
void Chain::refuse_hidden_gpus() {
  if (!question_.policy.enforces_sizes || is_operators_update() ||
      !hides_gpus(question_.request.update->before, job_.spec()))
    return;
  decision_.answer = Answer::reject;
  decision_.refusal = Refusal::gres;
  decision_.reason =
      "An update can change how many GPUs a job asks for, but not their type or to none: Slurm "
      "could still allocate the old ones. Submit the job again.";
}

/// Slurm would do the same, but it lets go of its locks first, and the partition could appear.
void Chain::refuse_unknown_partition() {
  if (job_.unknown_partition().empty() || !question_.policy.affects_jobs()) return;
  decision_.answer = Answer::reject;
  decision_.refusal = Refusal::partition;
  decision_.reason =
      fmt::format("invalid partition specified: {}. 'sinfo -s' lists the partitions.",
                  printable(job_.unknown_partition()));
}

}  // namespace steward::policy
