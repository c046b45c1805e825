#include "policy/engine/engine.h"

#include "policy/engine/chain.h"
#include "policy/engine/onboarding.h"

namespace steward::policy {
namespace {

/// An added partition must never cause a rejection. This starts again without the added partitions,
/// and keeps each one that the whole policy accepts.
Decision decide_dropping(const Strings& added, const ChainInput& input) {
  Strings barred = added;
  Decision best = Chain(input, barred).run();
  if (best.answer != Answer::accept) return best;

  std::vector<DroppedPartition> dropped;
  for (const std::string& name : added) {
    std::erase(barred, name);
    Decision with_it = Chain(input, barred).run();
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

Decision run_rules(const ChainInput& input) {
  const Strings none_barred;
  Chain chain(input, none_barred);
  Decision decision = chain.run();
  if (decision.answer != Answer::reject || chain.added_partitions().empty()) return decision;
  // Another try would wait for the script's limit again.
  if (std::ranges::any_of(decision.steps, &Step::is_over_limit)) return decision;
  return decide_dropping(chain.added_partitions(), input);
}

/// A rule in shadow mode has left the job as it was, so the later rules saw another job than they
/// would if it were enforced. This gives each such rule the step that it would have then.
void simulate_shadow_rules(ChainInput input, Decision& actual) {
  input.actual = &actual;
  Decision enforced = run_rules(input);
  Step* last_editor = nullptr;
  bool is_refusal_shown = false;
  for (size_t i = 0; i < enforced.steps.size(); ++i) {
    Step& step = actual.steps[i];
    if (step.mode != Mode::shadow) continue;
    step = std::move(enforced.steps[i]);
    step.mode = Mode::shadow;
    if (!step.edits.empty()) last_editor = &step;
    is_refusal_shown |= step.rule == enforced.rule;
  }
  if (enforced.answer != Answer::reject || is_refusal_shown || last_editor == nullptr) return;
  last_editor->outcome = Outcome::rejected;
  last_editor->reason =
      fmt::format("After this rule's change, {} would reject the job: {}",
                  enforced.rule.empty() ? "Steward" : enforced.rule, enforced.reason);
}

}  // namespace

bool is_judged(const Policy& policy, const Request& request, const Context& context) {
  return policy.needs.scripts ||
         (!policy.rules.empty() && !(request.update && context.sender_is_operator));
}

void ask_accounting(const Policy& policy, const Request& request,
                    const slurm::Controller& controller, Context& context) {
  std::optional<JobSpec> after;
  const JobSpec& job =
      request.update ? after.emplace(updated(request.update->before, request.spec)) : request.spec;
  // Slurm goes by the association for the first partition.
  const auto partitions = place(request, context, job).partitions;
  const std::string partition = partitions.empty() ? "" : partitions.front()->name;
  context.defaults = controller.accounting_defaults(request.owner, text_of(job.account), partition);
  context.lineages.ask = std::bind_front(&slurm::Controller::account_lineage, &controller);
  if (context.defaults) {  // For the record, as a later policy may ask.
    const std::string account =
        lowercase(text_of(job.account).empty() ? context.defaults->account : *job.account);
    if (!account.empty()) context.lineages.of(account);
  }

  if (!policy.needs.onboarding || !context.user || !context.defaults || request.update) return;
  for (std::string& account : policy.needs.onboarding->accounts_for(context.user->groups)) {
    const bool is_member = controller.has_association(request.owner, account, partition);
    context.memberships.push_back({std::move(account), is_member});
  }
}

void fill_in_defaults(const Context& context, JobSpec& job) {
  if (!context.defaults) return;
  if (text_of(job.account).empty()) job.account = context.defaults->account;
  if (text_of(job.qos).empty()) job.qos = context.defaults->qos;
}

Decision decide(const Policy& policy, const Request& request, const Context& context,
                slurm::LiveRequest live, Detail detail) {
  if (!is_judged(policy, request, context)) return {};
  try {
    const ChainInput input{policy, request, context, live, detail};
    Decision decision = run_rules(input);
    if (decision.answer == Answer::accept &&
        std::ranges::any_of(decision.steps, &Step::edits_in_shadow))
      simulate_shadow_rules(input, decision);
    return decision;
  } catch (const NotYetKnown& missing) {
    return policy.affects_jobs() ? Decision::wait_for(missing.what()) : Decision();
  }
}

}  // namespace steward::policy
