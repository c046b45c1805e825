#include "commands/health/health.h"

#include <syslog.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "build_info.h"
#include "commands/health/health_report.h"
#include "core/base/hash.h"
#include "core/cli/options.h"
#include "core/os/fork.h"
#include "core/os/host.h"
#include "node/gate/distributed_config.h"
#include "node/health/verdict.h"
#include "node/scratch/cleanup.h"
#include "slurm/api/installation.h"
#include "slurm/client/nodes.h"

namespace steward::commands {
namespace {

using health::Status;

constexpr std::string_view kUsage = R"(Usage: {0} [OPTIONS]
       {0} [--dry-run] -- CHECK [ARGUMENT...]
Runs the checks of nhc.conf, and drains or resumes this node; or runs one built-in check.

{1}
The exit status is 0 if the node is healthy, 1 if a check fails, 2 if the configuration is missing
or invalid, and 3 if a check could not get its data.
)";

constexpr auto kHealthOptions = std::to_array<Option>({
    {"--file", "FILE", "The nhc.conf [health.file in steward.yaml, or /etc/nhc/nhc.conf]"},
    {"--config", "FILE", "The steward.yaml"},
    {"--node", "NAME", "The node's name in Slurm, and for the file's targets [this host's]"},
    {"--boot", "", "Skip checks of services that start later, and do not resume the node"},
    {"--kernel-log", "", "Run only the checks of the kernel's log, and do not resume the node"},
    {"--dry-run", "", "Do not change the node's state, and do not start, stop or kill anything"},
    {"--json", "", "Print JSON"},
    {"-h --help", "", ""},
});

constexpr int kBadConfiguration = 2;

struct Options {
  std::string file;
  std::string config;
  std::string node;
  bool is_booting = false;
  bool reads_only_kernel_log = false;
  bool is_dry_run = false;
  bool is_json = false;
  bool wants_help = false;
  Strings one_check;
};

Options read_options(const Strings& words) {
  const auto given = Arguments::parse(words, kHealthOptions, Arguments::Order::options_first);
  Options options{.file = given.last("--file").value_or(""),
                  .config = given.last("--config").value_or(""),
                  .node = given.last("--node").value_or(""),
                  .is_booting = given.has("--boot"),
                  .reads_only_kernel_log = given.has("--kernel-log"),
                  .is_dry_run = given.has("--dry-run"),
                  .is_json = given.has("--json"),
                  .wants_help = given.has("-h"),
                  .one_check = given.operands};
  if (!options.node.empty() && !node::is_plain_name(options.node))
    throw Error("{} is not a valid node name", excerpt(options.node));
  return options;
}

int exit_code_for(Status status) {
  if (status == Status::invalid) return kBadConfiguration;
  if (status == Status::unknown) return 3;
  return status == Status::failed ? 1 : 0;
}

/// slurmd kills its HealthCheckProgram after this time.
Milliseconds slurmd_timeout() {
  using namespace std::chrono_literals;
  Milliseconds timeout = 60s;
  try {
    const auto read = [] { return std::to_string(slurm::health_check_timeout().count()); };
    if (slurm::can_set_health_check_timeout() && file_exists(slurm::slurm_conf_in_use()))
      timeout = std::chrono::seconds(parse_number(run_in_child(read, 2s)).value_or(60));
  } catch (const Error& error) {
    fmt::print(stderr, "cannot read HealthCheckTimeout: {}\n", error.what());
  }
  return timeout;
}

/// Runs in a child process, because scratch may be on a mount that hangs.
std::string sweep_scratch(const std::string& node, const node::Settings& settings) {
  const auto work = [&] {
    node::sweep(node, settings);
    return std::string();
  };
  try {
    return node::has_scratch(node, settings) ? run_in_child(work, std::chrono::seconds(10)) : "";
  } catch (const Error& error) {
    return fmt::format("scratch was not swept: {}", error.what());
  }
}

/// slurmd discards the output of its HealthCheckProgram.
void write_to_syslog(const health::Report& report, const Strings& notes) {
  openlog("steward-health", 0, LOG_DAEMON);
  for (const health::Finding& finding : report.findings) {
    if (finding.result.status <= Status::passed) continue;
    syslog(finding.result.status == Status::warning ? LOG_WARNING : LOG_ERR, "%s",
           fmt::format("line {}: {}: {}", finding.line, name_of(finding.result.status),
                       finding.summary())
               .c_str());
  }
  for (const std::string& note : notes) syslog(LOG_NOTICE, "%s", note.c_str());
}

/// A file that is named on the command line is being tested, so the last good copy does not replace
/// it.
node::NodeConfig read_config(const Options& options) {
  if (options.config.empty())
    return node::NodeConfig::in_force(node::find_node_config(), true, !options.is_dry_run);
  ConfigFiles files(options.config);
  return node::NodeConfig::read(files);
}

health::Run run_for(const Options& options, const node::NodeConfig& config,
                    const Strings& program) {
  const std::string node = options.node.empty() ? this_node() : options.node;
  health::Run run = checks_for(config, node);
  if (!options.file.empty()) run.settings.file = std::filesystem::absolute(options.file);
  if (!options.node.empty()) run.names = {run.names.size() == 1 ? run.names.front() : node};
  run.one_check = program;
  run.may_act = !options.is_dry_run;
  run.is_booting = options.is_booting;
  run.is_gate = run.reads_only_kernel_log = options.reads_only_kernel_log;
  run.keeps_last_good = options.file.empty();
  return run;
}

int run_one_check(const Options& options, const Strings& program) {
  const health::Report report = health::run_one(run_for(options, {}, program), options.one_check);
  if (report.status() > Status::passed) fmt::print("{}\n", report.worst()->summary());
  return exit_code_for(report.status());
}

int run_all_checks(const Options& options, const Strings& program) {
  const node::NodeConfig config = read_config(options);
  health::Run run = run_for(options, config, program);
  if (!environment_or("SLURMD_NODENAME", "").empty())
    run.time_allowed = health::time_for_checks(slurmd_timeout());

  // A site may use scratch or resctrl, and have no checks.
  const bool only_sweeps = !config.health.is_given && options.file.empty() &&
                           !file_exists(run.settings.file) && !health::has_had_checks(run.node) &&
                           (!config.node.scratch.empty() || node::uses_resctrl(config.resctrl));
  health::Outcome outcome;
  Strings notes;
  std::exception_ptr failure;
  try {
    outcome = only_sweeps ? health::outcome_without_checks(run) : health::run_checks(run);
    if (run.may_act) notes = health::act_on(outcome, run);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  const bool maintains = run.may_act && !run.reads_only_kernel_log;
  if (maintains) notes.push_back(sweep_scratch(run.node, config.node));
  if (failure && !config.problem.empty()) throw Error("{}", config.problem);
  if (failure) std::rethrow_exception(failure);
  // This may resume the node, so it is skipped while a check fails.
  if (maintains && !options.is_booting && outcome.report.cause_to_drain() == nullptr)
    notes.push_back(node::maintain_isolation(run.node, config.resctrl, config.health.trial_limit));
  std::erase(notes, "");
  if (run.may_act) write_to_syslog(outcome.report, notes);
  fmt::print("{}", (options.is_json ? health_json : health_text)(
                       {run.node, run.settings.file, outcome.report, notes}));
  return exit_code_for(outcome.report.status());
}

}  // namespace

std::string this_node() { return environment_or("SLURMD_NODENAME", short_host_name()); }

health::Run checks_for(const node::NodeConfig& config, const std::string& node) {
  health::Run run{.settings = config.health,
                  .node = node,
                  .names = {host_name()},
                  .slurm_programs = build_info::kSlurmBinDir};
  if (node != short_host_name()) run.names.push_back(node);
  Strings settings = config.node.names();
  run.settings_fingerprints = node::SettingTrials::fingerprints_of(settings);
  settings.emplace_back(node::kResctrlSetting);
  run.settings_findings = node::SettingTrials(node, config.health.trial_limit).warnings(settings);
  if (!config.problem.empty()) {
    run.settings_findings.push_back({.check = "steward.yaml",
                                     .result = {Status::invalid, config.problem},
                                     .fingerprint = stable_hash("steward.yaml")});
  }
  return run;
}

int health(const Strings& program, const Strings& arguments) {
  const std::string name = join(program, " ").substr(program[0].rfind('/') + 1);
  try {
    const Options options = read_options(arguments);
    if (!options.wants_help)
      return (options.one_check.empty() ? run_all_checks : run_one_check)(options, program);
    fmt::print(kUsage, name, options_help(kHealthOptions));
    return 0;
  } catch (const std::exception& error) {
    const bool is_usage = dynamic_cast<const UsageError*>(&error) != nullptr;
    fmt::print(stderr, "{}: {}{}\n", name, error.what(),
               is_usage ? "; --help lists the options" : "");
    if (isatty(STDERR_FILENO) == 0) write_to_syslog({}, {printable(error.what())});
    return kBadConfiguration;
  }
}

}  // namespace steward::commands
