#include <unistd.h>

#include <array>
#include <filesystem>

#include "commands/torque/command.h"
#include "commands/torque/submit/call.h"
#include "commands/torque/submit/staged_job.h"
#include "commands/torque/submit/values.h"
#include "core/base/shell_words.h"
#include "core/base/size.h"
#include "core/config/config_files.h"
#include "slurm/api/installation.h"
#include "slurm/client/inventory.h"
#include "slurm/client/records.h"

namespace steward::torque {
namespace {

namespace fs = std::filesystem;

constexpr auto kQxOptions = std::to_array<Option>({
    {"-n --nodes", "N", "Number of nodes [1]"},
    {"-c --cores", "N", "Cores on each node [1]"},
    {"-q --queue", "QUEUE", "The partition"},
    {"-t --time", "TIME", "Time limit, as for sbatch [48:00:00, or the queue's limit]"},
    {"-m --mem", "SIZE", "Memory on each node [4g for each core, or what a node has]"},
    {"--sbatch", "OPTION", "Add this #SBATCH line"},
    {"-i --input", "PATTERN", "Copy these files to scratch before the command runs"},
    {"--iz", "FILE", "Like -i, but decompress the file with gunzip"},
    {"-o --output", "PATTERN", "Copy these files back from scratch afterwards"},
    {"--dir", "DIRECTORY", "Where to copy the outputs [a directory named after the job id]"},
    {"--no-scratch", "", "Run in this directory, and copy nothing"},
    {"--ignore-sources", "", "Do not load $QX_EXTRAS_DIR/NAME/load.sh for each name in $EXTRAS"},
    {"-p --profile", "", "Print how long each part took"},
    {"-w --wait", "", "Run the job now under srun, and show its output"},
    {"-v --dryrun", "", "Print the script, and submit nothing"},
    {"-x --execute", "", "Submit the job (the default)"},
});

std::string with_home(std::string path) {
  if (path == "~" || path.starts_with("~/")) path.replace(0, 1, environment_or("HOME", "~"));
  return path;
}

/// PrivateData may hide the nodes.
Inventory visible_inventory() {
  return slurm::keeps_nodes_private() ? Inventory{.partitions = slurm::load_partition_records()}
                                      : slurm::load_inventory();
}

/// Adds the job's resource options, within the limits of its queue.
void add_request(const Arguments& arguments, StagedJob& job) {
  constexpr uint64_t kDefaultMinutes = 48 * 60;
  constexpr uint64_t kDefaultMemory = 4096;
  const uint64_t cores = read_count("--cores", arguments.last("-c").value_or("1"));
  const Text queues = arguments.last("-q");
  slurm::start_client();
  const Inventory inventory = visible_inventory();
  const std::string wanted = queues.value_or(environment_or("SBATCH_PARTITION", ""));
  const std::string first = wanted.substr(0, wanted.find(','));
  const auto queue = std::ranges::find_if(inventory.partitions, [&](const PartitionRecord& each) {
    return first.empty() ? each.is_default : each.name == first;
  });
  const bool is_known = queue != inventory.partitions.end();
  if (!is_known && !first.empty()) throw Error("there is no queue {}", excerpt(first));
  uint64_t max_cores = 0;
  uint64_t max_memory = 0;
  for (const NodeRecord& node : inventory.nodes) {
    // Without -q, a submit plugin or --sbatch may choose any partition.
    if (queues && !contains(node.partitions, first)) continue;
    max_cores = std::max(max_cores, node.usable_cpus);
    if (node.usable_cpus >= cores && (!is_known || contains(node.partitions, queue->name)))
      max_memory = std::max(max_memory, node.usable_memory);
  }
  if (cores > max_cores && wanted == first && !inventory.nodes.empty())
    throw Error("no node {}has {} cores; the maximum is {}", queues ? "in " + first + ' ' : "",
                cores, max_cores);

  if (queues) job.options.push_back("--partition=" + *queues);
  const uint64_t minutes = std::min(kDefaultMinutes, is_known ? queue->most_minutes : kUnlimited);
  const uint64_t memory =
      std::min(kDefaultMemory * cores, max_memory == 0 ? kUnlimited : max_memory);
  job.options.insert(
      job.options.end(),
      {fmt::format("--nodes={}", job.nodes), fmt::format("--cpus-per-task={}", cores),
       "--time=" +
           arguments.last("-t").value_or(fmt::format("{}:{:02}:00", minutes / 60, minutes % 60)),
       "--mem=" + arguments.last("-m").value_or(lowercase(mebibytes_text(memory)))});
}

bool is_on_path(const std::string& name) {
  const std::string directories = environment_or("PATH", "");
  return std::ranges::any_of(split(directories, ":"), [&](std::string_view directory) {
    return directory.starts_with('/') &&
           access(fmt::format("{}/{}", directory, name).c_str(), X_OK) == 0;
  });
}

/// One word is a line for the shell. Several are a program and its arguments.
void add_command(const Strings& operands, StagedJob& job) {
  const std::string_view first = trim(operands[0]);
  const size_t end = operands.size() == 1
                         ? std::min(first.find_first_of(" \t\n;|&<>"), first.size())
                         : first.size();
  std::string program = with_home(std::string(first.substr(0, end)));
  const std::string rest = operands.size() == 1
                               ? std::string(first.substr(end))
                               : ' ' + shell_line({operands.begin() + 1, operands.end()});
  const std::string name = fs::path(program).filename();
  job.options.push_back("--job-name=" + (name.empty() ? "qx" : name));
  const bool is_shell_text =
      operands.size() == 1 && program.find_first_of("=$'\"`({\\") != std::string::npos;
  if (is_shell_text || program.empty()) {
    job.command = first;
    return;
  }
  std::error_code ignored;
  if (program.find('/') != std::string::npos ||
      (!is_on_path(program) && fs::is_regular_file(program, ignored))) {
    if (access(program.c_str(), X_OK) != 0) throw SystemError(errno, "cannot run", program);
    if (!program.starts_with('/') && job.uses_scratch) job.program = std::exchange(program, name);
    if (!program.starts_with('/') && !program.starts_with("./")) program.insert(0, "./");
  }
  job.command = shell_quoted(program) + rest;
}

Strings sources() {
  const std::string names = environment_or("EXTRAS", "");
  const std::string directory = environment_or("QX_EXTRAS_DIR", "");
  if (!names.empty() && directory.empty())
    cli::print_error("warning: EXTRAS is set, but not QX_EXTRAS_DIR");
  Strings paths;
  for (const std::string_view name : split(directory.empty() ? std::string_view() : names, ":"))
    paths.insert(paths.begin(), fmt::format("{}/{}/load.sh", directory, name));
  return paths;
}

StagedJob job_for(const Arguments& arguments) {
  StagedJob job{.user_lines = arguments.all("--sbatch"),
                .directory = fs::current_path(),
                .outputs = arguments.all("-o"),
                .nodes = read_count("--nodes", arguments.last("-n").value_or("1")),
                .uses_scratch = !arguments.has("--no-scratch"),
                .shows_timings = arguments.has("-p")};
  std::ranges::transform(arguments.all("-i"), std::back_inserter(job.inputs), with_home);
  std::ranges::transform(arguments.all("--iz"), std::back_inserter(job.zipped_inputs), with_home);
  if (join(job.zipped_inputs, "").find('*') != std::string::npos)
    throw UsageError("--iz takes one file, with no *");
  if (join(job.user_lines, "").find('\n') != std::string::npos)
    throw UsageError("--sbatch takes one line");
  if (const auto directory = arguments.last("--dir"))
    job.destination = fs::absolute(with_home(*directory));
  if (!arguments.has("--ignore-sources")) job.sources = sources();
  if (!job.uses_scratch && (arguments.has("-i") || arguments.has("--iz") || arguments.has("-o")))
    cli::print_error("warning: with --no-scratch nothing is copied");
  add_request(arguments, job);
  add_command(arguments.operands, job);
  return job;
}

int qx(const Arguments& given) {
  if (trim(join(given.operands, "")).empty()) throw UsageError("name a command");
  Arguments arguments = given;
  bool is_dry_run = false;
  for (auto& [name, value] : arguments.options) {
    if (value.starts_with('=')) value.erase(0, 1);
    if (name == "-v" || name == "-x") is_dry_run = name == "-v";
  }
  const StagedJob job = job_for(arguments);
  if (is_dry_run) {
    cli::print(job.script());
    return 0;
  }
  if (arguments.has("-w")) {
    Call call{{"srun"}};
    std::ranges::copy(job.options, std::back_inserter(call.words));
    std::ranges::move(split_words(join(job.user_lines, " ")), std::back_inserter(call.words));
    call.words.insert(call.words.end(), {"bash", "-c", job.script()});
    call.replace_process();
  }
  const auto [status, output] =
      Call{.words = {"sbatch", "--ignore-pbs"}, .input = job.script()}.run();
  cli::print(output);
  return status;
}

}  // namespace

extern const Command kQx{.program = {"qx", "qx [OPTION...] COMMAND [ARGUMENT...]"},
                         .about = R"(
Runs a command as a job, in scratch, with files copied there and back. Quote the command as
one word to use pipes and redirection: qx -i '*.fq' -o counts 'wc -l *.fq >counts')",
                         .options = kQxOptions,
                         .run = qx,
                         .order = Arguments::Order::options_first};

}  // namespace steward::torque
