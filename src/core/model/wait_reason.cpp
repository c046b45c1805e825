#include "core/model/wait_reason.h"

#include <fmt/core.h>

#include <array>

namespace steward {
namespace {

using Meaning = std::pair<std::string_view, std::string_view>;

/// {0} is the job, and {1} what it depends on.
constexpr auto kReasons = std::to_array<Meaning>({
    {"None", "The scheduler has not evaluated the job yet."},
    {"SchedDefer", "The scheduler has not evaluated the job yet."},
    {"Priority", "Other jobs are ahead of this job in the queue."},
    {"Resources",
     "The job is next in the queue, and waits until the resources that it needs are free."},
    {"Dependency", "The job waits for other jobs: {1}."},
    {"DependencyNeverSatisfied",
     "The job can never start, because it depends on {1}. Remove it: scancel {0}"},
    {"JobHeldUser", "The job is on hold. To let it run: scontrol release {0}"},
    {"JobHeldAdmin", "The job is on hold, and only an administrator can release it."},
    {"JobHoldMaxRequeue", "The job was requeued too often, and is on hold: scontrol release {0}"},
    {"JobArrayTaskLimit", "The job's array has reached its limit on running tasks."},
    {"BeginTime", "The job waits for its earliest start time."},
    {"Licenses", "The job waits for a software licence."},
    {"Reservation", "The job's reservation has not begun, or is full."},
    {"ReservationDeleted", "The job's reservation was deleted."},
    {"ReqNodeNotAvail", "Nodes that the job needs are down, drained or reserved for other jobs."},
    {"NodeDown", "A node that the job needs is down."},
    {"BadConstraints", "No nodes have the features that the job asks for."},
    {"PartitionConfig", "The job asks for more than its partition has or allows."},
    {"PartitionTimeLimit",
     "The job asks for more time than its partition allows, and so cannot start."},
    {"PartitionNodeLimit",
     "The job asks for a number of nodes that its partition cannot give now."},
    {"PartitionDown", "The job's partition is not starting jobs."},
    {"PartitionInactive", "The job's partition is closed."},
    {"MaxMemPerLimit", "The job asks for more memory than its partition allows."},
    {"InvalidAccount", "You may not use the job's account."},
    {"AccountNotAllowed", "The job's account may not use its partition."},
    {"InvalidQOS", "You may not use the job's QOS."},
    {"QOSNotAllowed", "The job's QOS may not be used in its partition."},
    {"Budget", "The job is on hold until its account has enough money left for it."},
    {"Revoked", "The job was passed to another cluster of the federation."},
    {"Other", "Slurm gives another reason; run jobinfo to see it."},
    {"Cleaning", "Slurm is still cleaning up the job's previous run."},
    {"Prolog", "The job's nodes are being prepared."},
    {"BurstBufferResources", "The job waits for room in the burst buffer."},
    {"BurstBufferStageIn", "The job's data are being copied to the burst buffer."},
});

/// The first entry that occurs in a limit's name says what is limited.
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

/// Slurm has about 200 such reasons, with systematic names such as QOSMaxCpuPerUserLimit and
/// AssocGrpGRESMinutes.
std::string limit_explanation(const std::string& reason) {
  const std::string name = lowercase(reason);
  const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  if (!name.starts_with("qos") && !name.starts_with("assoc") && !name.starts_with("max")) return "";
  const auto* limited = std::ranges::find_if(kLimited, has, &Meaning::first);
  const std::string_view what = limited == kLimited.end() ? "resources" : limited->second;
  const std::string_view owner = name.starts_with("assoc") ? "account" : "QOS";
  if (name.starts_with("qosmin"))
    return fmt::format("The job asks for less than its QOS requires ({}), and so cannot start.",
                       what);
  if (has("perjob") || has("pernode")) {
    return fmt::format("The job asks for more {} than its {} allows one job, and so cannot start.",
                       what, owner);
  }
  if (has("grp") && !has("run") && (has("minutes") || has("wall")))
    return fmt::format("The job's {} has too little left of its allowance of {}.", owner, what);
  std::string_view whose = has("peruser") ? " for each user" : "";
  if (has("peraccount")) whose = " for each account";
  return fmt::format("The job would exceed its {}'s limit on {} at a time{}.", owner, what, whose);
}

/// The note that stewardd adds to a job that it holds. Empty for any other job.
std::string budget_note(const JobRecord& run) {
  const size_t start = run.admin_comment.rfind(kBudgetNoteStart);
  if (run.reason != "JobHeldAdmin" || start == std::string::npos) return "";
  const std::string rest = run.admin_comment.substr(start + kBudgetNoteStart.size());
  return rest.substr(0, rest.find(']'));
}

}  // namespace

std::string cause_of_wait(const JobRecord& run) {
  if (!budget_note(run).empty()) return "Budget";
  const std::string& sentence = run.reason_detail;
  if (sentence.empty() || run.is_held() || sentence.starts_with(run.reason)) return run.reason;
  // Here the description is the real reason, and the code is too general or out of date.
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
