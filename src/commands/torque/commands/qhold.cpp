#include <array>

#include "commands/torque/command.h"
#include "commands/torque/job_terms.h"
#include "slurm/client/job_control.h"
#include "slurm/client/records.h"

namespace steward::torque {
namespace {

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

}  // namespace

extern const Command kQhold{
    .program = {"qhold", "qhold [-h u|s|o|n] ID..."},
    .about = "Holds jobs. The exit status is the number of jobs that could not be held.",
    .options = kQholdOptions,
    .run = qhold};

}  // namespace steward::torque
