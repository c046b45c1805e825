#include "jobinfo/plain_words.h"

#include <fmt/core.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/unix_users.h"
#include "jobinfo/amounts.h"

namespace steward::jobinfo {
namespace {

using Meaning = std::pair<std::string_view, std::string_view>;

/// {0} is the job, and {1} what it depends on.
constexpr auto kReasons = std::to_array<Meaning>({
    {"None", "The scheduler has not looked at it yet."},
    {"SchedDefer", "The scheduler has not looked at it yet."},
    {"Priority", "Other jobs are ahead of it in the queue."},
    {"Resources", "It is next, and waits until what it needs is free."},
    {"Dependency", "It waits for other jobs: {1}."},
    {"DependencyNeverSatisfied",
     "It can never start, as it depends on {1}. Remove it: scancel {0}"},
    {"JobHeldUser", "It is on hold. To let it run: scontrol release {0}"},
    {"JobHeldAdmin", "It is on hold, and only an administrator can release it."},
    {"JobHoldMaxRequeue", "It was requeued too often, and is on hold: scontrol release {0}"},
    {"JobArrayTaskLimit", "As many tasks of its array are running as it allows at once."},
    {"BeginTime", "The time before which it may not start has not come."},
    {"Licenses", "It waits for a software licence."},
    {"Reservation", "Its reservation has not begun, or is full."},
    {"ReservationDeleted", "Its reservation is gone."},
    {"ReqNodeNotAvail", "Nodes that it needs are down, drained or reserved for other jobs."},
    {"NodeDown", "A node that it needs is down."},
    {"BadConstraints", "No nodes have what it asks for."},
    {"PartitionConfig", "It asks for more than its partition has or allows."},
    {"PartitionTimeLimit", "It asks for more time than its partition allows, and so cannot start."},
    {"PartitionNodeLimit", "It asks for a number of nodes that its partition cannot give now."},
    {"PartitionDown", "Its partition is not starting jobs."},
    {"PartitionInactive", "Its partition is closed."},
    {"MaxMemPerLimit", "It asks for more memory than its partition allows."},
    {"InvalidAccount", "You may not use its account."},
    {"AccountNotAllowed", "Its account may not use its partition."},
    {"InvalidQOS", "You may not use its QOS."},
    {"QOSNotAllowed", "Its QOS may not be used in its partition."},
    {"Budget", "It is on hold until its account has enough money left for it."},
    {"Revoked", "It was passed to another cluster of the federation."},
    {"Other", "Slurm gives a reason of its own, which jobinfo shows."},
    {"Cleaning", "Its last run is still being cleared away."},
    {"Prolog", "Its nodes are being prepared."},
    {"BurstBufferResources", "It waits for room in the burst buffer."},
    {"BurstBufferStageIn", "Its data are being copied to the burst buffer."},
});

/// The first that is part of a limit's name.
constexpr auto kLimited = std::to_array<Meaning>({
    {"cpu", "CPUs"},
    {"mem", "memory"},
    {"gres", "GPUs or other devices"},
    {"billing", "billing units"},
    {"license", "licences"},
    {"energy", "energy"},
    {"maxnode", "nodes"},
    {"grpnode", "nodes"},
    {"minnode", "nodes"},
    {"wall", "time"},
    {"jobs", "jobs"},
    {"submit", "jobs"},
});

/// Slurm has some two hundred, named by rule: QOSMaxCpuPerUserLimit, AssocGrpGRESMinutes.
std::string limit_in_words(const std::string& reason) {
  const std::string name = lowercase(reason);
  const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  if (!name.starts_with("qos") && !name.starts_with("assoc") && !name.starts_with("max")) return "";
  const auto* limited = std::ranges::find_if(kLimited, has, &Meaning::first);
  const std::string_view what = limited == kLimited.end() ? "resources" : limited->second;
  const std::string_view owner = name.starts_with("assoc") ? "account" : "QOS";
  if (name.starts_with("qosmin"))
    return fmt::format("It asks for less than its QOS demands ({}), and so cannot start.", what);
  if (has("perjob") || has("pernode")) {
    return fmt::format("It asks for more {} than its {} allows one job, and so cannot start.", what,
                       owner);
  }
  if (has("grp") && !has("run") && (has("minutes") || has("wall")))
    return fmt::format("Its {} has too little left of its allowance of {}.", owner, what);
  std::string_view whose = has("peruser") ? " for each user" : "";
  if (has("peraccount")) whose = " for each account";
  return fmt::format("It would go over its {}'s limit on {} at a time{}.", owner, what, whose);
}

std::string failure_in_words(const Run& run) {
  constexpr int kLaunchFailure = 53;  // Slurm's own, passed off as a signal.
  if (run.signal() == kLaunchFailure)
    return "It could not be launched. Can its output file be written?";
  if (run.signal() != 0)
    return fmt::format("It was ended by signal {} ({}).", run.signal(), strsignal(run.signal()));
  if (run.wait_status == 0) return "It failed, and Slurm does not say how.";
  return fmt::format("It exited with status {}{}. Its output should say why.", run.exit_status(),
                     run.exit_status() == 127 ? ", as after a command that was not found" : "");
}

/// What stewardd says of a job that it holds. Empty for any other job.
std::string budget_note(const JobRecord& run) {
  constexpr std::string_view kStart = "[Steward budget: ";
  const size_t start = run.admin_comment.rfind(kStart);
  if (run.reason != "JobHeldAdmin" || start == std::string::npos) return "";
  const std::string rest = run.admin_comment.substr(start + kStart.size());
  return rest.substr(0, rest.find(']'));
}

std::string refusal_in_words(const Run& run, const RefusalNote& note) {
  const std::string_view advice = run.state == "REQUEUED" || !run.is_over()
                                      ? "Slurm put it back in the queue"
                                      : "submit it again";
  if (!note.never_started)
    return fmt::format("It was stopped: node {} failed a check: {}. This is not your fault; {}.",
                       note.node, note.cause, advice);
  // Accounting does not say whether a job had a script.
  return fmt::format(
      "{} never ran: node {} failed a check before the job started: {}. This is not your fault; "
      "{}.",
      run.is_batch && run.is_in_controller ? "Its script" : "It", note.node, note.cause, advice);
}

const StepRecord* step_out_of_memory(const Run& run) {
  const auto step = std::ranges::find(run.steps, "OUT_OF_MEMORY", &StepRecord::state);
  return step == run.steps.end() ? nullptr : &*step;
}

}  // namespace

std::string cause_of_wait(const JobRecord& run) {
  if (!budget_note(run).empty()) return "Budget";
  const std::string& sentence = run.reason_detail;
  if (sentence.empty() || run.is_held() || sentence.starts_with(run.reason)) return run.reason;
  // Slurm's sentence is then the reason itself, and its word is too general or out of date.
  if (sentence.starts_with("Nodes required for job") || sentence.starts_with("ReqNodeNotAvail"))
    return "ReqNodeNotAvail";
  constexpr std::array<std::string_view, 3> kGeneral{"None", "Priority", "Resources"};
  return contains(kGeneral, run.reason) ? "Other" : run.reason;
}

std::string why_it_waits(const JobRecord& run) {
  if (run.phase != JobRecord::Phase::waiting || run.reason.empty()) return "";
  if (std::string note = budget_note(run); !note.empty()) return note;
  const std::string cause = cause_of_wait(run);
  const auto* known = std::ranges::find(kReasons, cause, &Meaning::first);
  const std::string job = run.tasks.size() > 1 ? std::to_string(run.array_id) : run.label();
  const std::string words = known == kReasons.end()
                                ? limit_in_words(cause)
                                : fmt::format(fmt::runtime(known->second), job, run.dependency);
  if (run.reason_detail.empty()) return words.empty() ? cause : words;
  if (words.empty() || cause == "Other") return run.reason_detail;
  return fmt::format("{} ({})", words, run.reason_detail);
}

std::string meaning_of_reason(const std::string& reason) {
  const auto* known = std::ranges::find(kReasons, reason, &Meaning::first);
  if (known == kReasons.end()) return limit_in_words(reason);
  return fmt::format(fmt::runtime(known->second), "ID", "those named in --dependency");
}

Strings notes_on(const Run& run) {
  Strings notes;
  if (run.refusal && !run.was_refused())
    notes.push_back(fmt::format("An earlier run {}, because node {} failed a check: {}.",
                                run.refusal->never_started ? "never started" : "was stopped",
                                run.refusal->node, run.refusal->cause));
  if (!run.caveat.empty()) notes.push_back(run.caveat);
  if (!run.caveat.empty() || run.was_refused()) return notes;
  const Usage& usage = run.usage;
  const auto add_gap = [&](std::string_view figure, const Strings& steps) {
    if (steps.empty()) return;
    notes.push_back(
        fmt::format("Slurm did not measure the {} of step {}{}.", figure, steps[0],
                    steps.size() > 1 ? " and " + counted(steps.size() - 1, "other step") : ""));
  };
  add_gap("CPU time", usage.steps_without_cpu);
  add_gap("memory", usage.steps_without_memory);
  if (run.is_over() && !run.steps.empty() && usage.nodes_without_steps > 0)
    notes.push_back(fmt::format(
        "No step ran on {} of its {}. Slurm does not measure what is started there without srun.",
        usage.nodes_without_steps, counted(run.node_count, "node")));
  if (usage.memory_includes_cache)
    notes.emplace_back(
        "Its memory figures include the page cache of the files that it read or wrote, so it may "
        "need much less.");
  if (usage.memory.value_or(0) > usage.memory_of_largest_step.value_or(0) / 10 * 11)
    notes.emplace_back(
        "Its memory in all adds up the peaks of steps that ran side by side. Slurm does not record "
        "whether those peaks came at the same moment.");
  return notes;
}

bool ran_out_of_memory(const Run& run) {
  if (run.state == "OUT_OF_MEMORY" || step_out_of_memory(run) != nullptr) return true;
  // Without cgroups, Slurm just kills it.
  const bool is_at_limit = run.memory != 0 && !run.usage.memory_includes_cache &&
                           run.usage.memory_of_largest_step > (run.memory << 20) / 100 * 95;
  return run.is_over() && run.exit_status() == 128 + SIGKILL && run.state != "TIMEOUT" &&
         run.cancelled_by.value_or(0) == 0 && is_at_limit;
}

std::string why_it_ended(const Run& run) {
  if (run.refusal && run.was_refused()) return refusal_in_words(run, *run.refusal);
  if (run.state == "REVOKED") return meaning_of_reason("Revoked");
  if (run.state == "TIMEOUT")
    return fmt::format("It ran out of time, at its limit of {}.", limit_text(run.minutes_allowed));
  if (run.state == "NODE_FAIL") {
    const std::string& node = run.node_count == 1 ? run.nodes : run.failed_node;
    return fmt::format("It lost {}, through no fault of its own.",
                       node.empty() ? "a node" : "node " + node);
  }
  if (run.state == "OUT_OF_MEMORY") return "It ran out of memory.";
  if (const StepRecord* step = step_out_of_memory(run))
    return fmt::format("Its step {} ran out of memory.", step->id);
  if (ran_out_of_memory(run))
    return "It seems to have run out of memory: it was killed at its limit.";
  if (run.state == "BOOT_FAIL") return "A node for it failed to boot.";
  if (run.state == "PREEMPTED") return "It had to give way to a job with more priority.";
  if (run.state == "DEADLINE") return "It could not have ended by its deadline.";
  if (run.state == "REQUEUED") return "It was put back in the queue.";
  if (run.state == "FAILED") return failure_in_words(run);
  if (run.state != "CANCELLED") {
    const auto step = std::ranges::find(run.steps, "FAILED", &StepRecord::state);
    return step == run.steps.end()
               ? ""
               : fmt::format("Its step {} failed, and the script went on.", step->id);
  }
  return fmt::format("It was cancelled{}{}.",
                     run.cancelled_by ? " by " + remembered_user_name(*run.cancelled_by) : "",
                     run.start == 0 ? " before it started" : "");
}

}  // namespace steward::jobinfo
