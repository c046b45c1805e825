#include <array>

#include "commands/torque/command.h"
#include "commands/torque/job_terms.h"
#include "slurm/client/job_control.h"

namespace steward::torque {
namespace {

/// Slurm does not need a force option to cancel a job, and has its own delay before SIGKILL.
constexpr auto kIgnored = std::to_array<Option>({{"-p -a -x"}, {"-W -m", "IGNORED"}});

}  // namespace

extern const Command kQdel{
    .program = {"qdel", "qdel ID..."},
    .about = "Cancels jobs. The exit status is the number of jobs that could not be cancelled.",
    .options = kIgnored,
    .run = [](const Arguments& arguments) {
      return for_each_id(arguments.operands, slurm::kill_job);
    }};

}  // namespace steward::torque
