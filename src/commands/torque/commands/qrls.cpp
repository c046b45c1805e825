#include <array>

#include "commands/torque/command.h"
#include "commands/torque/job_terms.h"
#include "slurm/client/job_control.h"

namespace steward::torque {
namespace {

constexpr std::array kQrlsOptions{
    Option{"-h", "KIND", "Ignored, because a job has at most one hold"}};

int qrls(const Arguments& arguments) {
  return for_each_id(arguments.operands,
                     [](const JobId& id) { slurm::change_job(id, {.hold = slurm::Hold::none}); });
}

}  // namespace

extern const Command kQrls{
    .program = {"qrls", "qrls [-h KIND] ID..."},
    .about =
        "Releases held jobs. The exit status is the number of jobs that could not be released.",
    .options = kQrlsOptions,
    .run = qrls};

}  // namespace steward::torque
