#include "commands/torque/command.h"
#include "commands/torque/job_terms.h"
#include "slurm/client/job_control.h"

namespace steward::torque {

extern const Command kQrerun{
    .program = {"qrerun", "qrerun ID..."},
    .about = "Stops batch jobs and puts them back in the queue. Exits 2 if any could not be.",
    .run = [](const Arguments& arguments) {
      return for_each_id(arguments.operands, slurm::rerun_job) == 0 ? 0 : 2;
    }};

}  // namespace steward::torque
