#include <array>

#include "commands/torque/command.h"
#include "commands/torque/dispatch/protocol.h"
#include "core/config/config_files.h"

namespace steward::torque {
namespace {

constexpr auto kDispatchOptions = std::to_array<Option>({
    {"-r", "FILE", "A file with one command on each line"},
    {"--agent"},
});

std::vector<dispatch::Task> read_tasks(const std::string& path) {
  constexpr size_t kLargestFile = size_t{256} << 20;
  constexpr size_t kMaxCommandLength = (128 << 10) - 1;  // The kernel's limit for one argument.
  const TextFile file = TextFile::decode_for_shell(path, read_file_or_pipe(path, kLargestFile));
  std::vector<dispatch::Task> tasks;
  for (uint64_t number = 0; const std::string_view line : lines_of(file.text)) {
    ++number;
    if (line.size() > kMaxCommandLength)
      throw Error("{}:{}: a command cannot be longer than 128 KiB", path, number);
    if (!trim(line).empty() && !trim(line).starts_with('#'))
      tasks.push_back({number, std::string(line)});
  }
  return tasks;
}

int run_all(const Arguments& arguments) {
  if (arguments.has("--agent")) return dispatch::serve();
  const auto path = arguments.last("-r");
  if (!path || !arguments.operands.empty()) throw UsageError("name one file of commands, with -r");
  if (environment_or("SLURM_JOB_ID", environment_or("SLURM_JOBID", "")).empty())
    throw Error("this command works only inside a job");
  if (environment_or("SLURM_PROCID", "0") != "0") return 0;
  const std::vector<dispatch::Task> tasks = read_tasks(*path);
  if (tasks.empty()) return 0;
  return dispatch::coordinate(*path, tasks,
                              parse_number(environment_or("SLURM_JOB_NUM_NODES", "")).value_or(1));
}

}  // namespace

extern const Command kDispatch{
    .program = {.name = "dispatch", .synopsis = "dispatch -r FILE", .usage_status = 1},
    .about = R"(
Inside a job, runs each line of a file with bash, on whichever of the job's cores is free next.
If any lines fail or do not finish, lists them and exits 1.)",
    .options = kDispatchOptions,
    .run = run_all};

}  // namespace steward::torque
