#include <array>

#include "commands/torque/command.h"
#include "commands/torque/job_terms.h"
#include "slurm/client/job_control.h"

namespace steward::torque {
namespace {

constexpr std::array kQrlsOptions{Option{"-h", "KIND", "No effect: a job has one hold at most"}};

int qrls(const Arguments& arguments) {
  return for_each_id(arguments.operands,
                     [](const JobId& id) { slurm::change_job(id, {.hold = slurm::Hold::none}); });
}

}  // namespace

extern const Command kQrls{
    .program = {"qrls", "qrls [-h KIND] ID..."},
    .about = "Releases held jobs. Exits with the number that it could not release.",
    .options = kQrlsOptions,
    .run = qrls};

}  // namespace steward::torque
