#pragma once

#include "policy/engine/engine.h"
#include "policy/engine/script.h"

namespace steward::policy {

struct ChainInput {
  const Policy& policy;
  const Request& request;
  const Context& context;
  slurm::LiveRequest live;
  Detail detail;
  /// If this is set, the rules in shadow mode are enforced, to find out what they would do
  /// together. Scripts then repeat their results from this decision, unless a shadow rule has
  /// changed their job.
  const Decision* actual = nullptr;
};

/// Takes a job through the rules once.
class Chain {
 public:
  /// `barred` are partitions that no rule may add. Throws NotYetKnown.
  Chain(const ChainInput& input, const Strings& barred)
      : input_(input), job_(input.request, input.context, barred) {}

  Decision run();
  const Strings& added_partitions() const { return job_.added_partitions(); }

 private:
  /// The state of the chain when a script ran.
  struct ScriptRun {
    const ConfiguredRule* rule;
    size_t first_step;
    size_t added_partitions;
    bool applied = false;
  };

  bool is_open() const { return decision_.answer == Answer::accept; }
  Mode mode_of(const ConfiguredRule& rule) const {
    return input_.actual != nullptr && rule.mode == Mode::shadow ? Mode::enforce : rule.mode;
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
  void call_on_acceptance();

  // Scripts, in chain_scripts.cpp.
  void run_script(const ConfiguredRule& rule);
  void call_script(const ConfiguredRule& rule, std::span<const Step> earlier,
                   std::span<Step> steps) const;
  bool repeat_script(const ScriptRun& script_run, std::span<Step> steps) const;
  void rerun_script(const ScriptRun& script_run);

  const ChainInput& input_;
  Draft job_;
  Decision decision_;
  std::vector<ScriptRun> script_runs_;
};

}  // namespace steward::policy
