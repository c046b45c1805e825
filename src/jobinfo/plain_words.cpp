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
    {"Resources", "It is next, and waits for other jobs to free what it needs."},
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
    {"ReqNodeNotAvail",
     "Nodes that it needs are down, or reserved for some of the time it asks for."},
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

const StepRecord* step_out_of_memory(const Run& run) {
  const auto step = std::ranges::find(run.steps, "OUT_OF_MEMORY", &StepRecord::state);
  return step == run.steps.end() ? nullptr : &*step;
}

}  // namespace

std::string why_it_waits(const JobRecord& run) {
  if (run.phase != JobRecord::Phase::waiting || run.reason.empty()) return "";
  const auto* known = std::ranges::find(kReasons, run.reason, &Meaning::first);
  const std::string job = run.tasks.size() > 1 ? std::to_string(run.array_id) : run.label();
  const std::string words = known == kReasons.end()
                                ? limit_in_words(run.reason)
                                : fmt::format(fmt::runtime(known->second), job, run.dependency);
  if (run.reason_detail.empty()) return words.empty() ? run.reason : words;
  // Slurm's sentence is then the reason itself, and its word may be out of date.
  if (words.empty() || !(run.is_held() || run.reason_detail.starts_with(run.reason)))
    return run.reason_detail;
  return fmt::format("{} ({})", words, run.reason_detail);
}

std::string meaning_of_reason(const std::string& reason) {
  const auto* known = std::ranges::find(kReasons, reason, &Meaning::first);
  if (known == kReasons.end()) return limit_in_words(reason);
  return fmt::format(fmt::runtime(known->second), "ID", "those named in --dependency");
}

bool ran_out_of_memory(const Run& run) {
  if (run.state == "OUT_OF_MEMORY" || step_out_of_memory(run) != nullptr) return true;
  // Without cgroups, Slurm just kills it.
  return run.is_over() && run.exit_status() == 128 + SIGKILL && run.state != "TIMEOUT" &&
         run.cancelled_by.value_or(0) == 0 && run.usage.memory_efficiency > 0.95;
}

std::string why_it_ended(const Run& run) {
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
