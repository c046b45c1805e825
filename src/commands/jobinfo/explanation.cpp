#include "commands/jobinfo/explanation.h"

#include <fmt/core.h>

#include <array>
#include <csignal>
#include <cstring>

#include "commands/jobinfo/amounts.h"
#include "core/os/unix_users.h"

namespace steward::jobinfo {
namespace {

std::string failure_text(const MeasuredRun& run) {
  constexpr int kLaunchFailure = 53;  // Slurm's own code, which it reports as a signal.
  if (run.signal() == kLaunchFailure)
    return "The job could not be launched. Check that its output file can be written.";
  if (run.signal() != 0)
    return fmt::format("The job was ended by signal {} ({}).", run.signal(),
                       strsignal(run.signal()));
  if (run.wait_status == 0) return "The job failed, and Slurm did not record why.";
  return fmt::format(
      "The job exited with status {}{}. See its output for the cause.", run.exit_status(),
      run.exit_status() == 127 ? ", which usually means that a command was not found" : "");
}

std::string refusal_text(const MeasuredRun& run, const RefusalNote& note) {
  const std::string_view advice = run.state == "REQUEUED" || !run.is_over()
                                      ? "Slurm put it back in the queue"
                                      : "submit it again";
  if (!note.never_started)
    return fmt::format(
        "The job was stopped: node {} failed a check: {}. This is not your fault; {}.", note.node,
        note.cause, advice);
  // Accounting does not say whether a job had a script.
  return fmt::format(
      "{} never ran: node {} failed a check before the job started: {}. This is not your fault; "
      "{}.",
      run.is_batch && run.is_in_controller ? "The job script" : "The job", note.node, note.cause,
      advice);
}

const StepRecord* step_out_of_memory(const MeasuredRun& run) {
  const auto step = std::ranges::find(run.steps, "OUT_OF_MEMORY", &StepRecord::state);
  return step == run.steps.end() ? nullptr : &*step;
}

}  // namespace

Strings notes_on(const MeasuredRun& run) {
  Strings notes;
  if (run.refusal && !run.was_refused())
    notes.push_back(fmt::format("An earlier run {}, because node {} failed a check: {}.",
                                run.refusal->never_started ? "never started" : "was stopped",
                                run.refusal->node, run.refusal->cause));
  if (!run.caveat.empty()) notes.push_back(run.caveat);
  if (!run.caveat.empty() || run.was_refused()) return notes;
  const JobUsage& usage = run.usage;
  const auto note_missing = [&](std::string_view figure, const Strings& steps) {
    if (steps.empty()) return;
    notes.push_back(
        fmt::format("Slurm did not measure the {} of step {}{}.", figure, steps[0],
                    steps.size() > 1 ? " and " + counted(steps.size() - 1, "other step") : ""));
  };
  note_missing("CPU time", usage.steps_without_cpu);
  note_missing("memory", usage.steps_without_memory);
  if (run.is_over() && !run.steps.empty() && usage.nodes_without_steps > 0)
    notes.push_back(fmt::format(
        "No step ran on {} of its {}. Slurm does not measure what is started there without srun.",
        usage.nodes_without_steps, counted(run.node_count, "node")));
  if (usage.memory_includes_cache)
    notes.emplace_back(
        "The memory figures include the page cache of the files that the job read or wrote, so the "
        "job may need much less.");
  if (usage.memory.value_or(0) > usage.memory_of_largest_step.value_or(0) / 10 * 11)
    notes.emplace_back(
        "The total memory is the sum of the peaks of steps that ran at the same time. Slurm does "
        "not record whether those peaks came at the same moment.");
  return notes;
}

bool ran_out_of_memory(const MeasuredRun& run) {
  if (run.state == "OUT_OF_MEMORY" || step_out_of_memory(run) != nullptr) return true;
  // Without cgroups, Slurm just kills it.
  const bool is_at_limit = run.memory != 0 && !run.usage.memory_includes_cache &&
                           run.usage.memory_of_largest_step > (run.memory << 20) / 100 * 95;
  return run.is_over() && run.exit_status() == 128 + SIGKILL && run.state != "TIMEOUT" &&
         run.cancelled_by.value_or(0) == 0 && is_at_limit;
}

std::string why_it_ended(const MeasuredRun& run) {
  if (run.refusal && run.was_refused()) return refusal_text(run, *run.refusal);
  if (run.state == "REVOKED") return meaning_of_reason("Revoked");
  if (run.state == "TIMEOUT")
    return fmt::format("The job ran out of time, at its limit of {}.",
                       limit_text(run.minutes_allowed));
  if (run.state == "NODE_FAIL") {
    const std::string& node = run.node_count == 1 ? run.nodes : run.failed_node;
    return fmt::format("The job lost {}. This is not your fault.",
                       node.empty() ? "a node" : "node " + node);
  }
  if (run.state == "OUT_OF_MEMORY") return "The job ran out of memory.";
  if (const StepRecord* step = step_out_of_memory(run))
    return fmt::format("Step {} ran out of memory.", step->id);
  if (ran_out_of_memory(run))
    return "The job probably ran out of memory: it was killed at its memory limit.";
  if (run.state == "BOOT_FAIL") return "One of the job's nodes failed to boot.";
  if (run.state == "PREEMPTED") return "The job was preempted by a job with higher priority.";
  if (run.state == "DEADLINE") return "The job could not have ended by its deadline.";
  if (run.state == "REQUEUED") return "The job was put back in the queue.";
  if (run.state == "FAILED") return failure_text(run);
  if (run.state != "CANCELLED") {
    const auto step = std::ranges::find(run.steps, "FAILED", &StepRecord::state);
    return step == run.steps.end()
               ? ""
               : fmt::format("Step {} failed, and the script continued.", step->id);
  }
  return fmt::format("The job was cancelled{}{}.",
                     run.cancelled_by ? " by " + cached_user_name(*run.cancelled_by) : "",
                     run.start == 0 ? " before it started" : "");
}

}  // namespace steward::jobinfo
