#include <array>

#include "commands/torque/command.h"
#include "commands/torque/job_terms.h"
#include "slurm/client/job_control.h"

namespace steward::torque {
namespace {

/// Slurm needs no force to cancel a job, and has its own delay before SIGKILL.
constexpr auto kIgnored = std::to_array<Option>({{"-p -a -x"}, {"-W -m", "IGNORED"}});

}  // namespace

extern const Command kQdel{.program = {"qdel", "qdel ID..."},
                           .about = "Cancels jobs. Exits with the number that it could not cancel.",
                           .options = kIgnored,
                           .run = [](const Arguments& arguments) {
                             return for_each_id(arguments.operands, slurm::kill_job);
                           }};

}  // namespace steward::torque
