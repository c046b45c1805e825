#include <unistd.h>

#include <filesystem>

#include "commands/torque/command.h"
#include "commands/torque/job_attributes.h"
#include "commands/torque/submit/call.h"
#include "commands/torque/submit/submission.h"
#include "commands/torque/submit/values.h"
#include "commands/torque/waiting.h"
#include "core/base/shell_words.h"
#include "core/config/config_files.h"
#include "slurm/api/installation.h"
#include "slurm/client/inventory.h"
#include "slurm/client/records.h"

namespace steward::torque {
namespace {

bool is_from_stdin(const Strings& operands) { return operands.empty() || operands[0] == "-"; }

Script read_script(const Strings& operands) {
  if (!is_from_stdin(operands))
    return {operands[0], read_file_or_pipe(operands[0], Script::kLargest)};
  if (isatty(STDIN_FILENO) != 0) cli::print_error("type the script, and end it with Ctrl-D");
  return {"STDIN", read_stream(STDIN_FILENO, "STDIN", Script::kLargest)};
}

Call call_for(Strings start, const Submission& submission) {
  std::ranges::move(submission.options(), std::back_inserter(start));
  return {std::move(start), submission.variables};
}

/// The shell does not count as a task, so srun and mpirun can use all of the job's CPUs.
Call interactive_call(const Submission& submission) {
  Call call = call_for({"salloc"}, submission);
  call.words.insert(call.words.end(), {"srun", "--pty", "--interactive", "--preserve-env",
                                       submission.shell.value_or(environment_or("SHELL", "bash"))});
  return call;
}

void add_script(const Script& script, const Strings& operands, const Submission& submission,
                Call& call) {
  // sbatch can open a plain file for itself, and then records its path.
  if (!is_from_stdin(operands) && !script.needs_conversion() &&
      !script.name().starts_with("/dev/") && !script.name().starts_with("/proc/") &&
      std::filesystem::is_regular_file(script.name())) {
    call.words.push_back(script.name().starts_with('-') ? "./" + script.name() : script.name());
  } else {
    if (!submission.has_name() && !script.has_job_name())
      call.words.push_back(fmt::format("--job-name={}", name_in(script.name())));
    call.words.emplace_back("/dev/stdin");
    call.input = script.runnable(submission.shell.value_or("/bin/sh"));
  }
  std::ranges::copy(submission.script_arguments, std::back_inserter(call.words));
  if (!operands.empty()) call.words.insert(call.words.end(), operands.begin() + 1, operands.end());
}

/// Slurm says only that the memory is not available, which confuses a user who meant the job's
/// total.
void explain_lack_of_memory(const Submission& submission) {
  const auto wanted = submission.resources().total_taken_per_node();
  if (!wanted) return;
  slurm::start_client();
  Inventory inventory;
  try {
    inventory = slurm::load_inventory();
  } catch (const Error&) {
    return;  // The user still has Slurm's own message.
  }
  std::string queues = submission.queues();
  for (const PartitionRecord& partition : inventory.partitions) {
    if (queues.empty() && partition.is_default) queues = partition.name;
  }
  const std::vector<std::string_view> names = split(queues, ",");
  uint64_t most = 0;
  for (const NodeRecord& node : inventory.nodes) {
    if (std::ranges::find_first_of(node.partitions, names) != node.partitions.end())
      most = std::max(most, node.usable_memory);
  }
  if (most == 0 || most >= wanted->mebibytes) return;
  cli::print_error(
      "no node in {} has {}; the maximum is {}. Here {} is per node, not the job's total as in "
      "Torque",
      queues, size_text(wanted->mebibytes), size_text(most), wanted->name);
}

int submit(const Call& call, const Submission& submission) {
  const auto [status, output] = call.run();
  if (status != 0) {
    std::fputs(output.c_str(), stderr);
    explain_lack_of_memory(submission);
    cli::print_error("the job was not submitted. The call was: {}", call.line());
    return status;
  }
  // A site's filter may print lines before the id, and another cluster's name may follow the id.
  const std::string_view last_line = lines_of(output).back();
  const auto id = JobId::parse(last_line.substr(0, last_line.find(';')));
  std::fputs(id ? output.substr(0, output.rfind(last_line)).c_str() : output.c_str(), stderr);
  if (!id) throw Error("sbatch did not print a job id");
  if (!submission.is_silent) cli::print(id->text() + '\n');
  cli::flush();
  if (!submission.blocks) return 0;
  if (last_line.find(';') != std::string_view::npos)
    throw Error("cannot wait for a job on another cluster");
  slurm::start_client();
  const auto result = wait_for(*id);
  if (!result)
    throw Error("job {} has ended, but the controller no longer has its exit status", id->text());
  return *result;
}

int qsub(const Arguments& arguments) {
  const Strings& operands = arguments.operands;
  const bool is_command = read_yes_or_no("-b", arguments.last("-b").value_or("n"));
  if (is_command && (operands.empty() || arguments.has("-I")))
    throw UsageError("-b y needs a command, and cannot be used with -I");
  std::optional<Script> script;
  if (!is_command && !(arguments.has("-I") && operands.empty())) script = read_script(operands);
  const Submission submission(arguments, script ? &*script : nullptr, unix_time());
  for (const std::string& warning : submission.warnings) cli::print_error("warning: {}", warning);

  Call call = submission.is_interactive
                  ? interactive_call(submission)
                  : call_for({"sbatch", "--ignore-pbs", "--parsable"}, submission);
  if (is_command) {
    call.words.push_back("--wrap=" + (operands.size() == 1 ? operands[0] : shell_line(operands)));
  } else if (!submission.is_interactive) {
    add_script(*script, operands, submission, call);
  }
  if (arguments.has("--sbatchline")) {
    cli::print(call.line() + '\n');
    return 0;
  }
  if (submission.is_interactive) {
    explain_lack_of_memory(submission);
    call.replace_process();
  }
  return submit(call, submission);
}

}  // namespace

extern const Command kQsub{.program = {"qsub", "qsub [OPTION...] [SCRIPT [ARGUMENT...]]"},
                           .about = R"(
Submits a script from a file or stdin, and prints the job's id. The same options may be given in
#PBS lines before the script's first command; the command line overrides those.)",
                           .options = qsub_options(),
                           .run = qsub,
                           .order = Arguments::Order::options_first};

}  // namespace steward::torque
