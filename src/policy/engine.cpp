#include "policy/engine.h"

#include "policy/objections.h"

namespace steward::policy {
namespace {

/// Takes a job through the rules once.
class Chain {
 public:
  Chain(const Policy& policy, const Request& request, const Context& context, const Strings& barred)
      : policy_(policy), request_(request), job_(request, context, barred) {}

  Decision run() {
    decision_.steps.reserve(policy_.rules.size());
    size_t last_to_edit = 0;
    for (size_t i = 0; i < policy_.rules.size() && is_open(); ++i) {
      const ConfiguredRule& rule = policy_.rules[i];
      Step& step = decision_.steps.emplace_back(Step{.rule = rule.name, .mode = rule.mode});
      attempt(rule, step, [&] { amend_and_judge(rule, step); });
      if (!step.takes_effect()) {
        job_.undo(step);
      } else if (!step.edits.empty()) {
        last_to_edit = i;
      }
    }
    // The rules before the last edit saw a job that is gone.
    for (size_t i = 0; i < last_to_edit && is_open(); ++i)
      judge_again(policy_.rules[i], decision_.steps[i]);
    if (is_open()) refuse_unknown_partition();
    return std::move(decision_);
  }

  const Strings& added_partitions() const { return job_.added_partitions(); }

 private:
  bool is_open() const { return decision_.answer == Answer::accept; }

  bool applies(const ConfiguredRule& rule) const {
    return std::ranges::any_of(
        job_.partitions(), [&](const Partition* each) { return rule.scope.covers(job_, *each); });
  }

  void amend_and_judge(const ConfiguredRule& rule, Step& step) {
    if (!applies(rule)) return;
    job_.record_into(step);
    rule.rule->amend(job_);
    if (rule.type->only_amends && !step.edits.empty()) {
      for (const std::string_view line : split(rule.message, "\n"))
        job_.tell_user(std::string(line));
    }
    judge(rule, step);
  }

  void judge(const ConfiguredRule& rule, Step& step) const {
    step.outcome = Outcome::passed;
    if (auto objection = find_objection(rule, request_, job_)) {
      step.outcome = objection->is_temporary ? Outcome::retry : Outcome::rejected;
      step.refusal = objection->refusal;
      step.reason = std::move(objection->message);
    }
  }

  void judge_again(const ConfiguredRule& rule, Step& step) {
    const bool has_spoken = step.outcome != Outcome::passed && step.outcome != Outcome::skipped;
    const bool lacks_its_edits = !step.takes_effect() && !step.edits.empty();
    if (rule.type->only_amends || has_spoken || lacks_its_edits) return;
    attempt(rule, step, [&] {
      if (applies(rule)) judge(rule, step);
    });
  }

  template <class Work>
  void attempt(const ConfiguredRule& rule, Step& step, const Work& work) {
    const auto start = Clock::now();
    try {
      work();
    } catch (const NotYetKnown& missing) {
      step.outcome = Outcome::retry;
      step.reason = Decision::wait_for(missing.what()).reason;
    } catch (const std::exception& error) {
      step.outcome = Outcome::error;
      step.refusal = Refusal::failure;
      step.reason = printable(error.what());
    }
    step.nanoseconds +=
        static_cast<uint64_t>(std::chrono::nanoseconds(Clock::now() - start).count());
    if (step.outcome != Outcome::passed && step.outcome != Outcome::skipped) conclude(rule, step);
  }

  void conclude(const ConfiguredRule& rule, const Step& step) {
    const bool stops = step.outcome == Outcome::retry
                           ? rule.mode != Mode::shadow
                           : rule.mode == Mode::enforce &&
                                 (step.outcome == Outcome::rejected || !rule.accepts_on_error);
    if (!stops) return;
    decision_.answer = step.outcome == Outcome::retry ? Answer::retry : Answer::reject;
    decision_.refusal = step.refusal;
    decision_.rule = step.rule;
    decision_.reason = step.reason;
    if (step.outcome == Outcome::error) {
      decision_.reason = fmt::format(
          "The submit rule {} could not be checked: {}. Please tell the administrators.", step.rule,
          step.reason);
    }
  }

  /// Slurm would do the same, but it lets go of its locks first, and the partition could appear.
  void refuse_unknown_partition() {
    if (job_.unknown_partition().empty() || !policy_.affects_jobs()) return;
    decision_.answer = Answer::reject;
    decision_.refusal = Refusal::partition;
    decision_.reason =
        fmt::format("invalid partition specified: {}. 'sinfo -s' lists the partitions.",
                    printable(job_.unknown_partition()));
  }

  const Policy& policy_;
  const Request& request_;
  Draft job_;
  Decision decision_;
};

/// An added partition must never cost the user their job. Starts again with none of them, and keeps
/// each that the whole policy accepts.
[[gnu::cold]] Decision decide_dropping(const Strings& added, const Policy& policy,
                                       const Request& request, const Context& context) {
  Strings barred = added;
  Decision best = Chain(policy, request, context, barred).run();
  if (best.answer != Answer::accept) return best;

  std::vector<DroppedPartition> dropped;
  for (const std::string& name : added) {
    std::erase(barred, name);
    Decision with_it = Chain(policy, request, context, barred).run();
    if (with_it.answer == Answer::reject) {
      barred.push_back(name);
      dropped.push_back({name, std::move(with_it.rule), std::move(with_it.reason)});
    } else {
      best = std::move(with_it);
    }
  }
  best.dropped = std::move(dropped);
  return best;
}

}  // namespace

bool is_judged(const Policy& policy, const Request& request, const Context& context) {
  return !policy.rules.empty() && !(request.update && context.sender_is_operator);
}

Decision decide(const Policy& policy, const Request& request, const Context& context) {
  if (!is_judged(policy, request, context)) return {};
  try {
    const Strings none_barred;
    Chain chain(policy, request, context, none_barred);
    Decision decision = chain.run();
    if (decision.answer != Answer::reject || chain.added_partitions().empty()) return decision;
    return decide_dropping(chain.added_partitions(), policy, request, context);
  } catch (const NotYetKnown& missing) {
    return policy.affects_jobs() ? Decision::wait_for(missing.what()) : Decision();
  }
}

}  // namespace steward::policy
