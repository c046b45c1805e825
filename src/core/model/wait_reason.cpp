#include "core/model/wait_reason.h"

#include <fmt/core.h>

#include <array>

namespace steward {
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
std::string limit_explanation(const std::string& reason) {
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

/// What stewardd says of a job that it holds. Empty for any other job.
std::string budget_note(const JobRecord& run) {
  constexpr std::string_view kStart = "[Steward budget: ";
  const size_t start = run.admin_comment.rfind(kStart);
  if (run.reason != "JobHeldAdmin" || start == std::string::npos) return "";
  const std::string rest = run.admin_comment.substr(start + kStart.size());
  return rest.substr(0, rest.find(']'));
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
                                ? limit_explanation(cause)
                                : fmt::format(fmt::runtime(known->second), job, run.dependency);
  if (run.reason_detail.empty()) return words.empty() ? cause : words;
  if (words.empty() || cause == "Other") return run.reason_detail;
  return fmt::format("{} ({})", words, run.reason_detail);
}

std::string meaning_of_reason(const std::string& reason) {
  const auto* known = std::ranges::find(kReasons, reason, &Meaning::first);
  if (known == kReasons.end()) return limit_explanation(reason);
  return fmt::format(fmt::runtime(known->second), "ID", "those named in --dependency");
}

}  // namespace steward
