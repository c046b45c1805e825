#include "node_tools/health.h"

#include <getopt.h>
#include <syslog.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/forking.h"
#include "base/host.h"
#include "base/process.h"
#include "health/marking.h"
#include "node/lifecycle.h"
#include "node_tools/health_report.h"
#include "slurm/installation.h"

namespace steward::node_tools {
namespace {

using health::Status;

constexpr std::string_view kUsage = R"(Usage: {0} [OPTIONS]
       {0} [--dry-run] -- CHECK [ARGUMENT...]
Runs the checks of nhc.conf, and drains or resumes this node; or runs one built-in check.

  --file FILE    The nhc.conf [health.file in steward.yaml, or /etc/nhc/nhc.conf]
  --config FILE  The steward.yaml
  --node NAME    The node's name in Slurm, and for the file's targets [this host's]
  --boot         Skip what cannot be up yet, and resume nothing
  --dry-run      Leave the node as it is, and start, stop and kill nothing
  --json         Print JSON

Exits with 0 if the node is healthy, 1 if a check fails, 2 if the configuration is missing or
wrong, and 3 if a check could not find out.
)";

constexpr int kBadConfiguration = 2;

struct Options {
  std::string file;
  std::string config;
  std::string node;
  bool is_booting = false;
  bool is_dry_run = false;
  bool is_json = false;
  bool wants_help = false;
  Strings one_check;
};

Options read_options(Strings arguments, const std::string& name) {
  constexpr std::array<option, 8> kLong{{{"file", required_argument, nullptr, 'f'},
                                         {"config", required_argument, nullptr, 'c'},
                                         {"node", required_argument, nullptr, 'n'},
                                         {"boot", no_argument, nullptr, 'b'},
                                         {"dry-run", no_argument, nullptr, 'd'},
                                         {"json", no_argument, nullptr, 'j'},
                                         {"help", no_argument, nullptr, 'h'}}};
  arguments.insert(arguments.begin(), name);
  const std::vector<char*> words = to_argv(arguments);
  Options options;
  for (int letter = 0; (letter = getopt_long(static_cast<int>(arguments.size()), words.data(), "+h",
                                             kLong.data(), nullptr)) >= 0;) {
    switch (letter) {
      case 'f': options.file = optarg; break;
      case 'c': options.config = optarg; break;
      case 'n': options.node = optarg; break;
      case 'b': options.is_booting = true; break;
      case 'd': options.is_dry_run = true; break;
      case 'j': options.is_json = true; break;
      case 'h': options.wants_help = true; break;
      default: throw Error("--help lists the options");
    }
  }
  options.one_check.assign(arguments.begin() + optind, arguments.end());
  if (!options.node.empty() && !node::is_plain_name(options.node))
    throw Error("{} is no node's name", excerpt(options.node));
  return options;
}

int exit_code_for(Status status) {
  if (status == Status::invalid) return kBadConfiguration;
  if (status == Status::unknown) return 3;
  return status == Status::failed ? 1 : 0;
}

std::string mark(const std::string& node, const health::Outcome& outcome, bool is_booting) {
  const health::Report& report = outcome.report;
  if (const health::Finding* cause = report.cause_to_drain())
    return health::drain(node, std::string(health::kOurLeader) + cause->summary(),
                         outcome.owns_empty_reason);
  // A file that has been emptied by mistake must not put sick nodes back to work.
  if (report.findings.empty()) return "";
  return report.status() <= Status::warning && outcome.may_resume && !is_booting
             ? health::resume(node, outcome.owns_empty_reason)
             : "";
}

/// In a child, as scratch may lie on a mount that hangs.
std::string sweep_scratch(const std::string& node, const node::Settings& settings) {
  const auto work = [&] {
    node::sweep(node, settings);
    return std::string();
  };
  try {
    return settings.scratch.empty() ? "" : in_child(work, std::chrono::seconds(10));
  } catch (const Error& error) {
    return fmt::format("scratch was not swept: {}", error.what());
  }
}

/// slurmd shows nobody what its HealthCheckProgram prints.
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

int run(const Options& options, const Strings& program) {
  const bool is_one = !options.one_check.empty();
  ConfigFiles files(options.config.empty() ? find_config(slurm::slurm_conf_path())
                                           : options.config);
  const bool has_config = !is_one && (!options.config.empty() || file_exists(files.main_path()));
  if (!has_config) files.supply_main("");
  NodeConfig config = NodeConfig::read(files);
  if (!options.file.empty()) config.health.file = std::filesystem::absolute(options.file);
  const std::string node = options.node.empty() ? this_node() : options.node;
  health::Run run = checks_for(config.health, node);
  if (!options.node.empty()) run.names = {run.names.size() == 1 ? run.names.front() : node};
  run.one_check = program;
  run.may_act = !options.is_dry_run;
  run.is_booting = options.is_booting;
  // slurmd kills its HealthCheckProgram after a minute, and the node is still to be marked.
  if (!is_one && !environment_or("SLURMD_NODENAME", "").empty())
    run.time_allowed = std::chrono::seconds(45);

  if (is_one) {
    const health::Report report = health::run_one(run, options.one_check);
    if (report.status() > Status::passed) fmt::print("{}\n", report.worst()->summary());
    return exit_code_for(report.status());
  }
  // A site may use scratch or resctrl, and have no checks.
  const bool only_sweeps = !config.health.is_given && options.file.empty() &&
                           !file_exists(config.health.file) &&
                           (!config.node.scratch.empty() || node::uses_resctrl(config.resctrl));
  const health::Outcome outcome =
      only_sweeps ? health::Outcome{.may_resume = false} : health::run_checks(run);
  Strings notes;
  if (run.may_act)
    notes = {mark(node, outcome, options.is_booting), sweep_scratch(node, config.node)};
  // A node that fails its checks stays out of service, whatever it is out for.
  if (run.may_act && !options.is_booting && outcome.report.cause_to_drain() == nullptr)
    notes.push_back(node::tend_isolation(node, config.resctrl));
  std::erase(notes, "");
  if (run.may_act) write_to_syslog(outcome.report, notes);
  fmt::print("{}", (options.is_json ? health_json : health_text)(
                       {node, config.health.file, outcome.report, notes}));
  return exit_code_for(outcome.report.status());
}

}  // namespace

NodeConfig NodeConfig::read(ConfigFiles& files) {
  NodeConfig config{health::Settings::read(files), node::Settings::read(files)};
  config.resctrl = [path = files.main_path(), text = files.contents().at(files.main_path())] {
    ConfigFiles again(path);
    again.supply_main(text);
    return resctrl::Settings::read(again);
  };
  return config;
}

std::string this_node() { return environment_or("SLURMD_NODENAME", short_host_name()); }

health::Run checks_for(const health::Settings& settings, const std::string& node) {
  health::Run run{
      .settings = settings, .names = {host_name()}, .slurm_programs = STEWARD_SLURM_BIN_DIR};
  if (node != short_host_name()) run.names.push_back(node);
  return run;
}

int health(const Strings& program, const Strings& arguments) {
  const std::string name = join(program, " ").substr(program[0].rfind('/') + 1);
  try {
    const Options options = read_options(arguments, name);
    if (!options.wants_help) return run(options, program);
    fmt::print(kUsage, name);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", name, error.what());
    if (isatty(STDERR_FILENO) == 0) write_to_syslog({}, {printable(error.what())});
    return kBadConfiguration;
  }
}

}  // namespace steward::node_tools
