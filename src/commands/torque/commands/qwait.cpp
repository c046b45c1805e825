#include "commands/torque/command.h"
#include "commands/torque/job_terms.h"
#include "commands/torque/waiting.h"

namespace steward::torque {

extern const Command kQwait{
    .program = {"qwait", "qwait ID..."},
    .about = "Waits until these jobs have ended, with all their tasks, in whatever way.",
    .run = [](const Arguments& arguments) { return for_each_id(arguments.operands, wait_for); }};

}  // namespace steward::torque
