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
    {"-N", "NAME", "Its name"},
    {"-r", "y|n", "Whether it may be run again"},
    {"-o", "PATH", "Where its output goes, if it has not started"},
});

int qalter(const Arguments& arguments) {
  if (arguments.options.empty()) throw UsageError("say what to change");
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
                             .about = "Changes jobs. Exits 2 if any could not be changed.",
                             .options = kQalterOptions,
                             .run = qalter};

}  // namespace steward::torque
