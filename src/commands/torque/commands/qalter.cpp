#include <array>
#include <filesystem>

#include "commands/torque/command.h"
#include "commands/torque/job_terms.h"
#include "commands/torque/submit/values.h"
#include "slurm/client/job_control.h"
#include "slurm/client/records.h"

namespace steward::torque {
namespace {

constexpr auto kQalterOptions = std::to_array<Option>({
    {"-N", "NAME", "Rename the job"},
    {"-r", "y|n", "Whether the job may be rerun"},
    {"-o", "PATH", "Change the output file of a job that has not started"},
});

int qalter(const Arguments& arguments) {
  if (arguments.options.empty()) throw UsageError("give at least one of -N, -r and -o");
  slurm::JobChange change{.name = arguments.last("-N")};
  if (const auto answer = arguments.last("-r")) change.may_requeue = read_yes_or_no("-r", *answer);
  const int failures = for_each_id(arguments.operands, [&](const JobId& id) {
    if (const auto path = arguments.last("-o")) {
      const bool is_array = std::ranges::any_of(slurm::load_jobs({.id = id}), &JobRecord::array_id);
      change.output_path = std::filesystem::absolute(output_pattern(*path, 'o', is_array));
    }
    slurm::change_job(id, change);
  });
  return failures == 0 ? 0 : 2;
}

}  // namespace

extern const Command kQalter{.program = {"qalter", "qalter [-N NAME] [-r y|n] [-o PATH] ID..."},
                             .about = "Changes jobs. Exits 2 if any job could not be changed.",
                             .options = kQalterOptions,
                             .run = qalter};

}  // namespace steward::torque
