#include "policy/workbench/client.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "core/base/error.h"
#include "slurm/capture/captured_job.h"

namespace steward::workbench {
namespace {

using namespace std::chrono_literals;

constexpr auto kClientTimeout = 30s;
constexpr size_t kLargestCapture = size_t{1} << 30;

/// Each of these would direct a client to a real cluster or a real job.
constexpr std::array<std::string_view, 9> kForeignVariables{
    "SLURM_CONF=",   "SLURM_CONF_SERVER=", "SLURM_CLUSTERS=",
    "SLURM_JWT=",    "SBATCH_CLUSTERS=",   "SLURM_WORKING_CLUSTER=",
    "SLURM_JOB_ID=", "SLURM_JOBID=",       "SALLOC_CLUSTERS="};

std::string_view program_of(const Command& command) { return name_in(command.words.at(0)); }

/// Returns only the client's warnings. Its other output is about the private controller's answer.
Strings warnings_in(std::string_view output) {
  Strings warnings;
  for (const std::string_view line : lines_of(output)) {
    if (lowercase(line).find("warning") != std::string::npos) warnings.push_back(printable(line));
  }
  return warnings;
}

std::string indented_output(std::string_view output) {
  std::string problem;
  for (const std::string_view line : split(truncate(output, 4000), "\n"))
    problem += "\n  " + printable(line);
  return problem;
}

}  // namespace

void Command::check() const {
  if (words.empty() || !contains(Strings{"sbatch", "srun", "salloc"}, program_of(*this))) {
    throw Error("the command must be sbatch, srun or salloc, not {}",
                excerpt(words.empty() ? "" : words.front()));
  }
}

Strings Client::for_private_controller(Strings environment) const {
  std::erase_if(environment, [](const std::string& variable) {
    return contains(kForeignVariables, variable.substr(0, variable.find('=') + 1));
  });
  environment.push_back("SLURM_CONF=" + controller_.slurm_conf());
  return environment;
}

std::string Client::run(Strings words) {
  words[0] = lab::require_program(words[0]);
  const Strings environment = for_private_controller({});
  const SpawnOptions options{.environment = &environment, .directory = "/"};
  return run_program(controller_.command_for(words, "/"), kClientTimeout, options);
}

Sent Client::capture(const Command& command) {
  Strings words = command.words;
  words[0] = lab::require_program(program_of(command));
  controller_.await();
  const std::string file = controller_.capture_file();
  write_file(file, "");

  Fd input;
  if (command.script) {
    write_file(controller_.scratch_file(), *command.script);
    input = open_file(controller_.scratch_file(), O_RDONLY);
  } else if (isatty(STDIN_FILENO) == 0) {
    input = Fd(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  }
  const Strings environment = for_private_controller(command.environment);
  Child client(controller_.command_for(words, command.directory),
               {.input = input.get() < 0 ? nullptr : &input,
                .environment = &environment,
                .directory = command.directory.empty() ? nullptr : command.directory.c_str()});

  // A heterogeneous job is let in, and srun and salloc then wait for it to start.
  for (const auto deadline = Clock::now() + kClientTimeout;
       !client.wait_until(Clock::now() + 25ms);) {
    if (Clock::now() > deadline) {
      throw Error("{} did not end within {} seconds{}", program_of(command), kClientTimeout.count(),
                  indented_output(client.output()));
    }
    if (FileStamp::of(file).size > 0)
      run({"scancel", "--quiet", fmt::format("--name={}", slurm::kCapturedJobName)});
  }

  Sent sent{read_file(file, kLargestCapture), warnings_in(client.output())};
  if (sent.packed.empty())
    throw Error("{} sent no request:{}", program_of(command), indented_output(client.output()));
  return sent;
}

Sent Client::submit(const Command& command) {
  command.check();
  return capture(command);
}

const std::string& Client::job_to_update(Number time_limit) {
  std::string& id = jobs_to_update_[time_limit];
  if (!id.empty()) return id;
  Strings words{"sbatch", "--parsable", "--hold", "--wrap=true",
                "--job-name=" + controller_.capture_file()};
  if (time_limit)
    words.push_back(*time_limit == kUnlimited ? "-tUNLIMITED" : fmt::format("-t{}", *time_limit));
  const std::string output = run(words);
  id = split(output, "\n").back();
  return id;
}

Sent Client::update(const Strings& changes, Number time_limit) {
  Command command{.words = {"scontrol", "update", "JobId=" + job_to_update(time_limit)},
                  .script = ""};
  command.words.insert(command.words.end(), changes.begin(), changes.end());
  return capture(command);
}

}  // namespace steward::workbench
