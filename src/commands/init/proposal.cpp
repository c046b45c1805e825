#include "commands/init/proposal.h"

#include "core/base/error.h"
#include "core/base/json_writer.h"
#include "core/os/file.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

constexpr std::string_view kModules = "lua_job_submit_d";
constexpr std::string_view kDefaultNhcConf = "/etc/nhc/nhc.conf";

constexpr std::string_view kNode = R"(
# node:
#   scratch: [/scratch/%j]         # a directory for each job, removed when it ends
#   pbs_environment: true
)";

constexpr std::string_view kService = R"(
# The rest is for stewardd, and does nothing until that is started.
# service:                         # for `steward bill` and jobinfo's costs on other hosts
#   listen: 0.0.0.0:6840
#   address: CONTROLLER:6840

metrics:                           # and the portal's overview, for everyone who can reach that port
  interval: 30s
)";

constexpr std::string_view kBilling = R"(
# A ledger keeps the currency that it began with, so choose it before you uncomment this.
# billing:
#   currency: EUR
#   price: 0.01                    # for one billing unit and one hour
)";

/// Quotes a path if YAML requires it.
std::string scalar(std::string_view path) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+";
  if (path.find_first_not_of(kPlain) == std::string::npos) return std::string(path);
  std::string quoted;
  JsonWriter(quoted).text(path);
  return quoted;
}

std::string log_line(const SlurmSetup& setup) {
  const std::string log = setup.conf.value("SlurmctldLogFile");
  const bool has_directory = log.starts_with('/') && directory_of(log).ends_with("slurm");
  return fmt::format(
      "  {}log: {}\n", has_directory ? "" : "# ",
      scalar((has_directory ? directory_of(log) : "/var/log/slurm") + "/steward-decisions.jsonl"));
}

/// The keys with which a lua rule treats a faulty script as this release's own plugin does.
std::string keys_like_stock_lua() {
  std::string keys =
      "      # With these keys, a script that fails is treated as Slurm treats it today. Fix the\n"
      "      # errors that the controller's log and `steward check` report, and then remove the "
      "keys.\n"
      "      on_nil: accept             # a misspelt error code accepts the job\n"
      "      timeout: 5s                # Slurm has no timeout; the default is 500ms\n";
  if (slurm::built_for().major >= 26) return keys;
  return keys +
         "      on_error: accept           # an error in the script accepts the job\n"
         "      edits_on_error: keep       # with the changes that the script has made until "
         "then\n";
}

/// The rule that runs what Slurm's Lua plugin does now, if anything.
std::string lua_rule(const SlurmSetup& setup, Proposal& proposal) {
  const std::string script = setup.conf_file("job_submit.lua");
  const std::string modules = setup.conf_file(kModules);
  if (setup.loads_engine_from_lua()) {
    proposal.unused.push_back(script + ", which already loads Steward");
    return "";
  }
  const bool is_in_use = setup.has_submit_plugin("lua");
  if (is_in_use && !file_exists(script))
    throw Error(
        "{}: JobSubmitPlugins includes lua, but there is no {} on this host. Run steward init on "
        "the controller",
        setup.conf.find("JobSubmitPlugins")->place(), script);
  std::string rules;
  if (file_exists(script)) {
    rules = fmt::format("    {0}- use: lua\n    {0}  file: {1}\n", is_in_use ? "" : "# ",
                        scalar(script));
  }
  if (is_in_use) {
    proposal.features.stock_lua = true;
    proposal.adopted.push_back(script);
    rules += keys_like_stock_lua();
  } else if (file_exists(script)) {
    proposal.unused.push_back(script + ", which Slurm does not run; its rule is commented out");
  }
  if (!file_exists(modules)) return rules;
  // Only a person can tell whether the script does more than call these modules.
  proposal.adopted.push_back(modules + ", in a rule that is commented out; read the note above it");
  return rules +
         fmt::format(
             "    # If job_submit.lua only calls these modules, use this faster rule instead:\n"
             "    # - use: lua\n    #   directory: {}\n",
             scalar(modules));
}

void propose_policy(const SlurmSetup& setup, Proposal& proposal) {
  proposal.features.policy = true;
  proposal.yaml += "policy:\n" + log_line(setup) + "  rules:\n" + lua_rule(setup, proposal) +
                   "    # - use: require_account\n"
                   "    #   mode: shadow               # only record what it would do\n";
}

void propose_health(const SlurmSetup& setup, Proposal& proposal) {
  std::string file = setup.conf_file("nhc.conf");
  if (!file_exists(file) || (setup.runs_nhc() && file_exists(std::string(kDefaultNhcConf))))
    file = kDefaultNhcConf;
  const std::string program = setup.conf.value("HealthCheckProgram");
  if (!program.empty() && !setup.runs_nhc() && !setup.runs_steward_health())
    proposal.unused.push_back(fmt::format(
        "HealthCheckProgram={}; call steward-health from it, or drained nodes are never resumed",
        program));
  if (!file_exists(file) && !setup.runs_nhc()) return;
  if (program.empty()) {
    proposal.unused.push_back(
        file + ", because slurm.conf has no HealthCheckProgram; its section is commented out");
    proposal.yaml += fmt::format("\n# health:\n#   file: {}\n", scalar(file));
    return;
  }
  proposal.features.health = true;
  proposal.adopted.push_back(file + (file_exists(file) ? "" : ", which NHC reads on the nodes"));
  proposal.yaml += fmt::format("\nhealth:\n  file: {}\n", scalar(file));
}

void propose_resctrl(const SlurmSetup& setup, Proposal& proposal) {
  const std::string file = setup.conf_file("resctrl.yaml");
  if (!file_exists(file)) return;
  proposal.features.resctrl = true;
  proposal.adopted.push_back(file + ", which will limit jobs; if it should not, move it away");
  proposal.yaml += fmt::format("\nresctrl:\n  file: {}\n", scalar(file));
}

}  // namespace

Proposal Proposal::make(const SlurmSetup& setup) {
  Proposal proposal;
  propose_policy(setup, proposal);
  propose_health(setup, proposal);
  propose_resctrl(setup, proposal);
  proposal.yaml.append(kNode).append(kService).append(setup.has_accounting() ? kBilling : "");
  for (const char* key : {"PrologSlurmctld", "Prolog", "TaskProlog", "Epilog"}) {
    for (const std::string& script : setup.conf.all(key))
      proposal.unused.push_back(fmt::format("{}={}, which Slurm continues to run", key, script));
  }
  return proposal;
}

}  // namespace steward::commands
