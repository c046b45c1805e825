#pragma once

#include "core/base/text.h"
#include "slurm/lab/lab.h"

// The `steward` program and its subcommands. Each function returns the exit code.
namespace steward::commands {

/// Parses the command line of `steward` or `parallel-ssh-cmd`, and runs the subcommand.
int run_steward(int argc, char** argv);

/// Runs `steward ssh` under this name, and ends the process.
[[noreturn]] void run_ssh(std::string_view name, const Strings& words);

int check(const std::string& config);

int distribute(const std::string& config, bool reconfigures);

int init(const std::string& directory);

/// If `config` is empty, checks the steward.yaml that this host's daemons use.
int doctor(const std::string& config, bool json);

/// If `users` is empty, adds all members of the mapped groups.
int onboard(const std::string& config, const Strings& users, bool dry_run);

/// If `names` is empty, tries every destination. `recipients` replace a mail destination's own.
int notify_test(const std::string& config, const Strings& names, const Strings& recipients);

struct ExplainOptions {
  std::string config;
  std::string cluster;  ///< A test file whose cluster and users replace the real ones.
  std::string user;
  std::string update;
  std::string date;
  Strings other_jobs;
  bool json = false;
  Strings command;
};
int explain(const ExplainOptions& options);

struct TestOptions {
  std::string file;
  std::string config;
  std::string junit;
  bool verbose = false;
};
int test(const TestOptions& options);

struct ReplayOptions {
  Strings logs;
  bool shadow = false;  ///< Summarize the log's shadow rules instead of testing a policy.
  bool runs_lua = false;
  bool json = false;
  size_t examples = 3;
};
int replay(const std::string& config, const ReplayOptions& options);

struct WhyOptions {
  std::string user;  ///< A name or a uid. If it is empty, whoever runs this.
  uint32_t count = 10;
  bool json = false;
};
int why(const std::string& config, const WhyOptions& options);

int login(const std::string& config, bool wants_token);

struct ResctrlOptions {
  std::string config;
  bool names_config = false;  ///< If false, the file may be missing.
  std::string file;
  bool json = false;
};
int resctrl_check(const ResctrlOptions& options);
int resctrl_apply(const ResctrlOptions& options);
int resctrl_status(const ResctrlOptions& options);

int lab_up(const lab::Options& options);
/// Starts a temporary lab for the command if `own_lab` is set, or if no lab is running in the
/// default directory.
int lab_run(lab::Options options, bool own_lab, const std::string& user, const Strings& command);
int lab_down(const std::string& directory);

}  // namespace steward::commands
