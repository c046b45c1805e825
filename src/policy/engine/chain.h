#pragma once

#include "policy/engine/engine.h"
#include "policy/engine/script.h"

namespace steward::policy {

/// What the engine is asked.
struct Question {
  const Policy& policy;
  const Request& request;
  const Context& context;
  slurm::LiveRequest live;
  Detail detail;
  /// If there is one, the rules in shadow mode are enforced, to find out what they would do
  /// together. Scripts then repeat what they did in this decision, unless such a rule has changed
  /// their job.
  const Decision* actual = nullptr;
};

/// Takes a job through the rules once.
class Chain {
 public:
  /// `barred` are partitions that no rule may add. Throws NotYetKnown.
  Chain(const Question& question, const Strings& barred)
      : question_(question), job_(question.request, question.context, barred) {}

  Decision run();
  const Strings& added_partitions() const { return job_.added_partitions(); }

 private:
  /// How a script found the job.
  struct Visit {
    const ConfiguredRule* rule;
    size_t first_step;
    size_t added_partitions;
    bool applied = false;
  };

  bool is_open() const { return decision_.answer == Answer::accept; }
  Mode mode_of(const ConfiguredRule& rule) const {
    return question_.actual != nullptr && rule.mode == Mode::shadow ? Mode::enforce : rule.mode;
  }
  bool is_operators_update() const;
  bool is_in_scope(const ConfiguredRule& rule) const;
  std::string why_skipped(const ConfiguredRule& rule) const;
  void renew_defaults(const Step& step);
  bool stops_on_error(const ConfiguredRule& rule) const;
  void conclude(const ConfiguredRule& rule, const Step& step);
  void refuse_unknown_partition();
  void refuse_hidden_gpus();

  /// Runs `work`, and notes in the step how long it took and whatever it threw.
  template <class Work>
  static void attempt(Step& step, const Work& work) {
    const auto start = Clock::now();
    try {
      work();
    } catch (const NotYetKnown& missing) {
      step.outcome = Outcome::retry;
      step.reason = Decision::wait_for(missing.what()).reason;
    } catch (const std::exception& error) {
      step.fail(error.what());
    }
    step.nanoseconds += nanoseconds_since(start);
  }

  // Built-in rules, in chain.cpp.
  bool applies(const ConfiguredRule& rule) const;
  void run_built_in(const ConfiguredRule& rule);
  void judge(const ConfiguredRule& rule, Step& step) const;
  void judge_again(const ConfiguredRule& rule, Step& step);
  void announce_acceptance();

  // Scripts, in chain_scripts.cpp.
  void run_script(const ConfiguredRule& rule);
  void call_script(const ConfiguredRule& rule, std::span<const Step> earlier,
                   std::span<Step> steps) const;
  bool repeat_script(const Visit& visit, std::span<Step> steps) const;
  void ask_again(const Visit& visit);

  const Question& question_;
  Draft job_;
  Decision decision_;
  std::vector<Visit> visits_;
};

}  // namespace steward::policy
