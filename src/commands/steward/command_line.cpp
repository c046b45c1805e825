// The command line of `steward`. CLI11 is slow to compile, so no other unit includes it.
#include <CLI/CLI.hpp>

#include "build_info.h"
#include "commands/bill/bill_options.h"
#include "commands/commands.h"
#include "commands/fleet/fleet_options.h"
#include "commands/health/health.h"
#include "commands/shared_options.h"
#include "commands/usage/usage_options.h"
#include "core/config/config_files.h"
#include "core/os/host.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

constexpr int kUsageError = 2;
constexpr const char* kPolicyHelp =
    "A steward.yaml, a job_submit.lua, or a directory of Lua modules";

/// CLI11 parses a word such as `[a,b]` as a list, so such words get this prefix. No real argument
/// contains a NUL byte.
constexpr std::string_view kEscape("\0", 1);

/// Also reverses the words, as CLI11 expects.
Strings escaped(Strings words) {
  for (std::string& word : words) {
    if (word.starts_with('[') && word.ends_with(']')) word.insert(0, kEscape);
  }
  std::ranges::reverse(words);
  return words;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version",
                          fmt::format("steward {}, built for Slurm {}", build_info::kVersion,
                                      slurm::built_for().name()));
    app_.require_subcommand(1);
    add_init();
    add_doctor();
    add_check();
    add_distribute();
    add_explain();
    add_test();
    add_replay();
    add_why();
    add_login();
    add_onboard();
    add_resctrl();
    add_notify();
    add_lab();
    run_with_status(bill_.command(), [this] { return bill_.run(); });
    run_with_status(usage_.command(), [this] { return usage_.run(); });
    run_with_status(fleet_.command(), [this] { return fleet_.run(); });
    // These two parse their own options, because they also run under other names.
    app_.add_subcommand("health", "Run the checks of nhc.conf, and drain or resume this node");
    app_.add_subcommand("ssh", "Run a command on many hosts");
  }

  int run(int argc, char** argv) {
    if (argc == 1) {
      fmt::print(stderr, "{}", app_.help());
      return kUsageError;
    }
    try {
      app_.parse(escaped({argv + 1, argv + argc}));
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kUsageError;
    }
    return exit_code_;
  }

 private:
  void add_config(CLI::App& command) { add_config_option(command, config_); }

  /// Adds the operands that form another program's command line.
  static void add_words(CLI::App& command, Strings& words, const std::string& description) {
    const auto unescape = [](std::string word) {
      if (word.starts_with(kEscape)) word.erase(0, kEscape.size());
      return word;
    };
    command.add_option("command", words, description)->required()->transform(unescape);
    command.positionals_at_end();
  }

  void add_init() {
    CLI::App& command = *app_.add_subcommand(
        "init", "Propose a steward.yaml, and the lines for Slurm's files, for this site");
    command
        .add_option("directory", directory_, "Where to write the proposal; nothing else is changed")
        ->type_name("DIRECTORY")
        ->required();
    command.callback([this] { exit_code_ = init(directory_); });
  }

  void add_doctor() {
    CLI::App& command =
        *app_.add_subcommand("doctor", "Check this host, and say how to fix what is wrong");
    add_config(command);
    command.add_flag("--json", json_, "Print JSON");
    run_with_status(command, [this, &command] {
      return doctor(command.count("--config") > 0 ? config_ : "", json_);
    });
  }

  void add_check() {
    CLI::App& command =
        *app_.add_subcommand("check", "Check steward.yaml and the files that it names");
    add_config(command);
    command.callback([this] { exit_code_ = check(config_); });
  }

  void add_distribute() {
    CLI::App& command = *app_.add_subcommand(
        "distribute", "Send the configuration to the nodes and login hosts of a configless site");
    add_config(command);
    command.add_flag("--no-reconfigure", skips_reconfigure_,
                     "Write the bundle, but do not run 'scontrol reconfigure'");
    command.callback([this] { exit_code_ = distribute(config_, !skips_reconfigure_); });
  }

  /// For a command that reports a result with exit code 1. Its errors exit with 2.
  template <class Run>
  void run_with_status(CLI::App& command, Run run) {
    command.callback([this, run] {
      try {
        exit_code_ = run();
      } catch (const std::exception& error) {
        fmt::print(stderr, "steward: {}\n", error.what());
        exit_code_ = kUsageError;
      }
    });
  }

  void add_explain() {
    CLI::App& command = *app_.add_subcommand(
        "explain", "Show what each rule would do with an sbatch, srun or salloc; submit nothing");
    command.add_option("--config", explain_.config, kPolicyHelp)->type_name("FILE");
    command.add_option("--user", explain_.user, "Evaluate the job as if this user submitted it")
        ->type_name("NAME");
    command
        .add_option("--update", explain_.update,
                    "Then evaluate this change, written as for scontrol update")
        ->type_name("'KEY=VALUE...'");
    command
        .add_option("--cluster", explain_.cluster,
                    "Use the cluster, users and policy of this test file, not the real ones")
        ->type_name("FILE");
    command.add_option("--date", explain_.date, "Evaluate the job as if it were submitted then")
        ->type_name("'YYYY-MM-DD [HH:MM]'");
    command
        .add_option("--other-job", explain_.other_jobs,
                    "Count this job for limit_user, and not the user's real jobs; may be repeated")
        ->type_name("'COMMAND'")
        ->allow_extra_args(false);
    command.add_flag("--json", explain_.json, "Print JSON");
    add_words(command, explain_.command, "sbatch, srun or salloc, and its arguments");
    run_with_status(command, [this] { return explain(explain_); });
  }

  void add_test() {
    CLI::App& command = *app_.add_subcommand("test", "Run a file of test cases against a policy");
    command.add_option("file", test_.file, "The cases, in YAML")->type_name("FILE")->required();
    command.add_option("--config", test_.config, kPolicyHelp)->type_name("FILE");
    command.add_option("--junit", test_.junit, "Also write a JUnit report")->type_name("FILE");
    command.add_flag("-v,--verbose", test_.verbose, "Also list the cases that pass");
    run_with_status(command, [this] { return test(test_); });
  }

  void add_replay() {
    CLI::App& command = *app_.add_subcommand(
        "replay", "Show which recorded requests another policy would treat differently");
    command.add_option("logs", replay_.logs, "Decision logs; - is the standard input")
        ->type_name("LOG")
        ->required();
    add_config(command);
    command.add_flag("--run-lua", replay_.runs_lua,
                     "Run the Lua rules, including their side effects");
    command
        .add_flag("--shadow", replay_.shadow,
                  "Summarize what the shadow rules in the log would have done")
        ->excludes("--config", "--run-lua");
    command.add_option("--examples", replay_.examples, "Number of examples for each group")
        ->check(CLI::Range(0U, 1'000'000U))
        ->capture_default_str();
    command.add_flag("--json", replay_.json, "Print JSON, with every account and user");
    command.callback([this] { exit_code_ = replay(config_, replay_); });
  }

  void add_why() {
    CLI::App& command = *app_.add_subcommand(
        "why", "Show your requests that the submit policy has rejected recently");
    command.add_option("user,-u,--user", why_.user, "Show this user's; for operators")
        ->type_name("USER");
    command.add_option("-n,--count", why_.count, "How many to show")
        ->check(CLI::Range(1U, 100U))
        ->capture_default_str();
    command.add_flag("--json", why_.json, "Print JSON");
    add_config(command);
    command.callback([this] { exit_code_ = why(config_, why_); });
  }

  void add_login() {
    CLI::App& command =
        *app_.add_subcommand("login", "Print a link that logs you in to the portal");
    command.add_flag("--token", wants_token_, "Print a token for the API instead");
    add_config(command);
    command.callback([this] { exit_code_ = login(config_, wants_token_); });
  }

  void add_onboard() {
    CLI::App& command = *app_.add_subcommand(
        "onboard", "Add the members of mapped Unix groups to their Slurm accounts");
    add_config(command);
    command.add_flag("--dry-run", dry_run_, "Only list the users who would be added");
    command.add_option("users", users_, "Only these users");
    command.callback([this] { exit_code_ = onboard(config_, users_, dry_run_); });
  }

  CLI::App& add_resctrl_command(CLI::App& parent, const std::string& name,
                                int (*work)(const ResctrlOptions&),
                                const std::string& description) {
    CLI::App& command = *parent.add_subcommand(name, description);
    add_config(command);
    command
        .add_option("--file", resctrl_.file, "A resctrl.yaml to use instead of the configured one")
        ->type_name("FILE");
    command.callback([this, &command, work] {
      resctrl_.config = config_;
      resctrl_.names_config = command.count("--config") > 0;
      exit_code_ = work(resctrl_);
    });
    return command;
  }

  void add_resctrl() {
    CLI::App& parent =
        *app_.add_subcommand("resctrl", "Manage this node's groups for cache and memory bandwidth");
    parent.require_subcommand(1);
    add_resctrl_command(parent, "check", resctrl_check,
                        "Check the groups against this node, and say what would change");
    add_resctrl_command(parent, "apply", resctrl_apply, "Create and configure the groups");
    add_resctrl_command(parent, "status", resctrl_status,
                        "Show the groups, and each job's cache and traffic")
        .add_flag("--json", resctrl_.json, "Print JSON");
  }

  CLI::App& add_lab_command(CLI::App& parent, const std::string& name,
                            const std::string& description) {
    CLI::App& command = *parent.add_subcommand(name, description);
    command.add_option("--dir", lab_.directory, "The lab's directory")
        ->type_name("DIRECTORY")
        ->capture_default_str();
    return command;
  }

  /// Returns the options that describe a cluster.
  std::vector<CLI::Option*> add_cluster_options(CLI::App& command) {
    CLI::Option* backup = command.add_flag("--backup", lab_.backup, "Also run a backup controller");
    return {
        backup,
        command
            .add_option("--backup-config", lab_.backup_config,
                        "Another steward.yaml for the backup controller")
            ->check(CLI::ExistingFile)
            ->needs(backup),
        command.add_option("--config", lab_.config, "The steward.yaml to load; edits take effect")
            ->check(CLI::ExistingFile),
        command.add_option("--nodes", lab_.nodes, "Number of nodes")
            ->check(CLI::Range(1U, 64U))
            ->capture_default_str(),
        command.add_flag("--accounting", lab_.accounting, "Also run MariaDB and slurmdbd"),
        command
            .add_flag("--second-cluster", lab_.second_cluster,
                      "Also run the cluster lab2, with the same slurmdbd")
            ->needs("--accounting"),
        command.add_flag("--postgres", lab_.postgres, "Also run PostgreSQL, for stewardd"),
        command.add_flag("--auth-slurm", lab_.auth_slurm, "Use auth/slurm, and run no munged"),
        command.add_flag("--configless", lab_.configless,
                         "Have the nodes fetch their configuration from the controller"),
        command.add_flag("--broker", lab_.broker, "Also run RabbitMQ"),
        command.add_flag("--mail", lab_.mail,
                         "Also run a mail server that keeps all mail, and use steward-mail"),
        command.add_flag("--node-plugin", lab_.node_plugin,
                         "Also load spank_steward.so, for health checks, scratch and resctrl"),
        command.add_option("--slurm-conf", lab_.slurm_conf, "Lines to add to the lab's slurm.conf")
            ->check(CLI::ExistingFile),
        command
            .add_option("--stock-lua", lab_.stock_lua,
                        "Load Slurm's own Lua plugin with this job_submit.lua, in place of "
                        "Steward's plugin")
            ->check(CLI::ExistingFile),
        command.add_flag_callback(
            "--no-namespaces", [this] { lab_.namespaces = false; },
            "Do not use namespaces, even if they are available"),
    };
  }

  void add_notify() {
    CLI::App& parent = *app_.add_subcommand("notify", "Try the destinations of notifications");
    parent.require_subcommand(1);
    CLI::App& command = *parent.add_subcommand("test", "Send a message to each destination");
    add_config(command);
    command.add_option("name", destinations_, "Only these destinations");
    command.add_option("--to", recipients_, "Send mail to this address or user, and not to 'to'")
        ->type_name("ADDRESS")
        ->allow_extra_args(false);
    run_with_status(command, [this] { return notify_test(config_, destinations_, recipients_); });
  }

  void add_lab() {
    CLI::App& parent = *app_.add_subcommand("lab", "Run a temporary Slurm cluster on this machine");
    parent.require_subcommand(1);

    CLI::App& up = add_lab_command(parent, "up", "Start the lab");
    add_cluster_options(up);
    up.add_option("--owner", lab_.owner, "Stop the lab when this process ends")
        ->type_name("PID")
        ->check(CLI::PositiveNumber);
    up.callback([this] { exit_code_ = lab_up(lab_); });

    CLI::App& run = add_lab_command(
        parent, "run", "Run a command in the lab, or in a temporary lab if none is running");
    run.add_option("--user", user_, "Run as this user of the lab")->type_name("NAME");
    const std::vector<CLI::Option*> cluster_options = add_cluster_options(run);
    add_words(run, command_, "The command and its arguments");
    run.callback([this, cluster_options] {
      const bool own_lab = std::ranges::any_of(
          cluster_options, [](const CLI::Option* option) { return option->count() > 0; });
      exit_code_ = lab_run(lab_, own_lab, user_, command_);
    });

    for (const auto& [verb, description] :
         {std::pair("restart", "Restart one daemon of the lab"),
          std::pair("stop", "Stop one daemon of the lab"),
          std::pair("start", "Start a daemon that was stopped")}) {
      CLI::App& command = add_lab_command(parent, verb, description);
      command
          .add_option("daemon", daemon_,
                      "slurmctld, slurmctld-backup, slurmctld-lab2, slurmdbd, mariadbd, postgres, "
                      "rabbitmq, smtp or slurmd-NODE")
          ->capture_default_str();
      command.callback(
          [this, &command] { lab::control(lab_.directory, command.get_name(), daemon_); });
    }
    add_lab_command(parent, "down", "Stop the lab and remove its files").callback([this] {
      exit_code_ = lab_down(lab_.directory);
    });
  }

  CLI::App app_{"Site policy and tools for Slurm", "steward"};
  int exit_code_ = 0;
  std::string config_ = find_config(slurm::slurm_conf_path());
  BillCommandLine bill_{app_, config_};
  UsageCommandLine usage_{app_, config_};
  FleetCommandLine fleet_{app_, config_};
  ExplainOptions explain_;
  TestOptions test_;
  ReplayOptions replay_;
  WhyOptions why_;
  ResctrlOptions resctrl_;
  std::string directory_;
  bool json_ = false;
  bool wants_token_ = false;
  bool dry_run_ = false;
  bool skips_reconfigure_ = false;
  Strings users_;
  Strings destinations_;
  Strings recipients_;
  lab::Options lab_{.directory = lab::default_directory()};
  std::string user_;
  std::string daemon_ = "slurmctld";
  Strings command_;
};

}  // namespace

int run_steward(int argc, char** argv) {
  const std::string_view first = argc > 1 ? argv[1] : "";
  try {
    if (std::string_view(argv[0]).ends_with("parallel-ssh-cmd"))
      run_ssh("parallel-ssh-cmd", {argv + 1, argv + argc});
    if (first == "ssh") run_ssh("steward ssh", {argv + 2, argv + argc});
    if (first == "health") return health({own_program_path(), "health"}, {argv + 2, argv + argc});
    return CommandLine().run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "steward: %s\n", error.what());
    return 1;
  }
}

}  // namespace steward::commands
