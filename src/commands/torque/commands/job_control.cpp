// The commands that take a list of job ids: qalter, qdel, qhold, qrerun, qrls and qwait.
#include <array>
#include <filesystem>

#include "commands/torque/command.h"
#include "commands/torque/job_terms.h"
#include "commands/torque/submit/values.h"
#include "commands/torque/waiting.h"
#include "slurm/client/job_control.h"
#include "slurm/client/records.h"

namespace steward::torque {
namespace {

constexpr auto kQalterOptions = std::to_array<Option>({
    {"-N", "NAME", "Rename the job"},
    {"-r", "y|n", "Whether the job may be rerun"},
    {"-o", "PATH", "Change the output file of a job that has not started"},
});

int qalter(const Arguments& arguments) {
  if (arguments.options.empty()) throw UsageError("give at least one of -N, -r and -o");
  slurm::JobChange change{.name = arguments.last("-N")};
  if (const auto answer = arguments.last("-r")) change.may_requeue = read_yes_or_no("-r", *answer);
  const int failures = for_each_id(arguments.operands, [&](const JobId& id) {
    if (const auto path = arguments.last("-o")) {
      const bool is_array = std::ranges::any_of(slurm::load_jobs({.id = id}), &JobRecord::array_id);
      change.output_path = std::filesystem::absolute(output_pattern(*path, 'o', is_array));
    }
    slurm::change_job(id, change);
  });
  return failures == 0 ? 0 : 2;
}

/// Slurm does not need a force option to cancel a job, and has its own delay before SIGKILL.
constexpr auto kIgnored = std::to_array<Option>({{"-p -a -x"}, {"-W -m", "IGNORED"}});

using slurm::Hold;

constexpr std::array kQholdOptions{
    Option{"-h", "KIND",
           "u: the owner may release the job; s or o: only an administrator; n: release [u]"}};

Hold read_hold(const std::string& kinds) {
  if (kinds == "n") return Hold::none;
  if (kinds.empty() || kinds.find_first_not_of("uso") != std::string::npos)
    throw UsageError("-h takes u, s, o or n, not {}", excerpt(kinds));
  return kinds.find_first_of("so") == std::string::npos ? Hold::user : Hold::administrator;
}

int qhold(const Arguments& arguments) {
  const Hold hold = read_hold(arguments.last("-h").value_or("u"));
  return for_each_id(arguments.operands, [&](const JobId& id) {
    slurm::change_job(id, {.hold = hold});
    // If the caller is not an administrator, Slurm silently makes it a user hold.
    if (hold == Hold::administrator &&
        std::ranges::any_of(slurm::load_jobs({.id = id}),
                            [](const JobRecord& job) { return job.reason == "JobHeldUser"; }))
      throw Error("the job has a user hold, because only an administrator can set hold s or o");
  });
}

constexpr std::array kQrlsOptions{
    Option{"-h", "KIND", "Ignored, because a job has at most one hold"}};

int qrls(const Arguments& arguments) {
  return for_each_id(arguments.operands,
                     [](const JobId& id) { slurm::change_job(id, {.hold = slurm::Hold::none}); });
}

}  // namespace

extern const Command kQalter{.program = {"qalter", "qalter [-N NAME] [-r y|n] [-o PATH] ID..."},
                             .about = "Changes jobs. Exits 2 if any job could not be changed.",
                             .options = kQalterOptions,
                             .run = qalter};

extern const Command kQdel{
    .program = {"qdel", "qdel ID..."},
    .about = "Cancels jobs. The exit status is the number of jobs that could not be cancelled.",
    .options = kIgnored,
    .run = [](const Arguments& arguments) {
      return for_each_id(arguments.operands, slurm::kill_job);
    }};

extern const Command kQhold{
    .program = {"qhold", "qhold [-h u|s|o|n] ID..."},
    .about = "Holds jobs. The exit status is the number of jobs that could not be held.",
    .options = kQholdOptions,
    .run = qhold};

extern const Command kQrerun{
    .program = {"qrerun", "qrerun ID..."},
    .about = "Stops batch jobs and requeues them. Exits 2 if any job could not be requeued.",
    .run = [](const Arguments& arguments) {
      return for_each_id(arguments.operands, slurm::rerun_job) == 0 ? 0 : 2;
    }};

extern const Command kQrls{
    .program = {"qrls", "qrls [-h KIND] ID..."},
    .about =
        "Releases held jobs. The exit status is the number of jobs that could not be released.",
    .options = kQrlsOptions,
    .run = qrls};

extern const Command kQwait{
    .program = {"qwait", "qwait ID..."},
    .about = "Waits until these jobs and all their tasks have ended, successfully or not.",
    .run = [](const Arguments& arguments) { return for_each_id(arguments.operands, wait_for); }};

}  // namespace steward::torque
