#include "policy/replay/replayer.h"

#include "policy/engine/engine.h"
#include "policy/engine/script.h"

namespace steward::policy {
namespace {

/// The recorded decision that this thread is replaying.
thread_local const Decision* recorded = nullptr;

std::string_view missing_fact(const Record& record) {
  const Context& context = record.context;
  if (!context.cluster) return "the list of partitions";
  if (!context.user) return "the user's name and groups";
  if (!std::ranges::all_of(context.cluster->partitions, &Partition::are_shapes_known))
    return "the sizes of the nodes";
  return context.reservations ? "the user's accounts, or their parents"
                              : "the list of reservations";
}

class RecordedScript final : public Script {
 public:
  explicit RecordedScript(Strings parts) : parts_(std::move(parts)) {}

  const Strings& parts() const override { return parts_; }

  void run(const ScriptInput& /*input*/, std::span<Step> steps) const override {
    for (Step& step : steps) {
      const auto then = std::ranges::find(recorded->steps, step.rule, &Step::rule);
      if (then == recorded->steps.end()) continue;
      const Mode mode = step.mode;
      step = *then;
      step.mode = mode;
    }
  }

 private:
  Strings parts_;
};

}  // namespace

Replayer::Replayer(Policy policy, bool runs_lua) : policy_(std::move(policy)), runs_lua_(runs_lua) {
  for (ConfiguredRule& rule : policy_.rules) {
    if (const Script* script = rule.rule->as_script(); script != nullptr && !runs_lua)
      rule.rule = std::make_unique<RecordedScript>(script->parts());
  }
}

/// A record has only the partitions that were relevant to its job, and a new rule may add another.
Decision Replayer::decide_with_placeholders(Record& record, Summary& summary) const {
  while (true) {
    Decision decision = decide(policy_, record.request, record.context);
    std::shared_ptr<Cluster> larger;
    for (const Step& step : decision.steps) {
      for (const std::string& name : step.offered_partitions) {
        if (record.context.cluster->find(name) != nullptr) continue;
        if (!larger)
          record.context.cluster = larger = std::make_shared<Cluster>(*record.context.cluster);
        larger->partitions.push_back({.name = name});
        ++summary.inaccuracies[step.rule][fmt::format(
            "partition {} is not in the record, and was taken to exist and have no limits", name)];
      }
    }
    if (!larger) return decision;
  }
}

void Replayer::note_inaccuracies(const Record& record, const Decision& decision,
                                 Summary& summary) const {
  size_t step = 0;
  for (const ConfiguredRule& rule : policy_.rules) {
    if (step >= decision.steps.size()) return;
    const bool was_there = std::ranges::find(record.decision.steps, decision.steps[step].rule,
                                             &Step::rule) != record.decision.steps.end();
    const bool was_skipped = decision.steps[step].outcome == Outcome::skipped;
    step += rule.step_names.size();
    const char* cause = nullptr;
    if (rule.rule->as_script() == nullptr) {
      if (rule.type->name == "auto_onboard" && !was_there && !was_skipped)
        cause = "the record does not say who was in which account";
      if (rule.type->name == "maintenance" && !record.context.reservations)
        cause = "the record has no reservations";
    } else if (runs_lua_) {
      cause =
          "the script saw only the fields that the log keeps, and no script, environment or "
          "job_rec";
    } else {
      cause = was_there ? "the script was not run; its recorded result was used"
                        : "the script was not run, and has no recorded result";
    }
    if (cause != nullptr) ++summary.inaccuracies[rule.name][cause];
  }
}

void Replayer::replay(Record& record, Summary::Place place, Summary& summary) const {
  // An operator's update is recorded without its job, unless there was Lua to see it.
  if (record.context.sender_is_operator && !record.context.cluster) {
    summary.count(record, place, {});
    return;
  }
  recorded = &record.decision;
  record.context.user_totals.ask = [&](const Scope& scope, const Job& /*job*/,
                                       const auto& /*is_enough*/) {
    const auto& known = record.context.user_totals.known;
    const auto found = known.find(scope.text());
    for (const ConfiguredRule& rule : policy_.rules) {
      if (rule.type->name != "limit_user" || rule.scope.text() != scope.text()) continue;
      ++summary.inaccuracies
            [rule.name]
            [found == known.end()
                 ? "the record does not count the user's other jobs for these conditions, so none "
                   "was assumed"
                 : "the record has only an upper bound for the user's other jobs, which was used"];
    }
    JobTotals totals = found == known.end() ? JobTotals() : found->second;
    totals.is_exact = true;  // Nothing better is to be had.
    return totals;
  };
  const Decision decision = decide_with_placeholders(record, summary);
  note_inaccuracies(record, decision, summary);
  if (decision.answer == Answer::retry) {
    ++summary.left_out;
    ++summary.inaccuracies[decision.rule][fmt::format(
        "the record lacks {}, so the request was left out", missing_fact(record))];
  } else {
    summary.count(record, place, changes_between(record.decision, decision));
  }
}

}  // namespace steward::policy
