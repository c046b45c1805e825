#include "slurm/job_control.h"
#include "torque/command.h"
#include "torque/job_terms.h"

namespace steward::torque {

extern const Command kQdel{.program = {"qdel", "qdel ID..."},
                           .about = "Cancels jobs. Exits with the number that it could not cancel.",
                           .run = [](const Arguments& arguments) {
                             return for_each_id(arguments.operands, slurm::kill_job);
                           }};

}  // namespace steward::torque
