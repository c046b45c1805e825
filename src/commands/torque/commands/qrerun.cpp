#include "commands/torque/command.h"
#include "commands/torque/job_terms.h"
#include "slurm/client/job_control.h"

namespace steward::torque {

extern const Command kQrerun{
    .program = {"qrerun", "qrerun ID..."},
    .about = "Stops batch jobs and requeues them. Exits 2 if any job could not be requeued.",
    .run = [](const Arguments& arguments) {
      return for_each_id(arguments.operands, slurm::rerun_job) == 0 ? 0 : 2;
    }};

}  // namespace steward::torque
