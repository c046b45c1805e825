#include "commands/torque/command.h"
#include "commands/torque/job_terms.h"
#include "commands/torque/waiting.h"

namespace steward::torque {

extern const Command kQwait{
    .program = {"qwait", "qwait ID..."},
    .about = "Waits until these jobs and all their tasks have ended, successfully or not.",
    .run = [](const Arguments& arguments) { return for_each_id(arguments.operands, wait_for); }};

}  // namespace steward::torque
