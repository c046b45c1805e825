// Runs the checks, and prints their findings.
#include <unistd.h>

#include "commands/commands.h"
#include "commands/doctor/check.h"
#include "core/base/json.h"
#include "core/base/json_writer.h"
#include "core/cli/colour.h"
#include "core/os/fork.h"
#include "core/os/host.h"
#include "node/health/processes.h"
#include "slurm/api/directories.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

constexpr auto kCheckTimeout = std::chrono::seconds(20);

struct Diagnosis {
  Strings roles;
  std::vector<Finding> findings;
};

struct Check {
  std::string_view name;
  void (*run)(const Host&, Findings&);
};

constexpr auto kChecks = std::to_array<Check>({
    {"configuration", check_configuration},
    {"policy", check_policy},
    {"health", check_health_checks},
    {"lines", check_lines},
    {"plugins", check_plugins},
    {"secrets", check_secrets},
    {"permissions", check_permissions},
    {"selinux", check_selinux},
    {"bundle", check_bundle},
    {"munge", check_munge},
    {"auth/slurm", check_auth_slurm},
    {"daemons", check_daemons},
    {"controller", check_controller},
    {"nodes", check_node_notices},
    {"database", check_database},
    {"stewardd", check_stewardd},
    {"reload", check_reload},
    {"broker", check_broker},
    {"usage", check_usage},
    {"fleet", check_fleet},
    {"mail", check_job_mail},
});

std::string config_in_use(const SlurmSetup& setup) {
  const slurm::Plugstack::Entry* plugin = setup.plugstack.find(kNodePlugin);
  const bool is_named = plugin != nullptr && !plugin->argument("config").empty();
  return is_named && setup.is_node && !setup.is_controller ? plugin->argument("config")
                                                           : find_config(slurm::slurm_conf_path());
}

void list_processes(Host& host) {
  if (access("/proc/1/stat", R_OK) < 0) return;
  for (health::Process& process : health::Process::all()) {
    if (process.state().is_alive()) host.processes.emplace(process.state().name, process.pid());
  }
}

Host inspect_host(const std::string& config) {
  Host host{.setup = SlurmSetup::read(slurm::slurm_conf_in_use())};
  list_processes(host);
  // slurm.conf does not list the host of a dynamic node, or of a node with another name in Slurm.
  host.setup.is_node |= host.runs("slurmd");
  host.config_path = config.empty() ? config_in_use(host.setup) : config;
  ConfigFiles files(host.config_path);
  // A node may have only Slurm's resctrl.yaml.
  if (!host.has_config_file()) files.supply_main("{}");
  try {
    Configuration found = Configuration::read(files);
    host.features = found.features(files, host.setup);
    host.config = std::move(found);
  } catch (const Error& error) {
    host.config_error = error.what();
  }
  host.config_warnings = files.warnings();
  return host;
}

void write_findings(JsonWriter& json, const std::vector<Finding>& findings) {
  json.array(findings, [&](const Finding& finding) {
    json.object([&] {
      json.key("check").text(finding.check);
      json.key("status").text(name_of(finding.severity));
      json.key("message").text(finding.message);
      if (!finding.fix.empty()) json.key("remedy").text(finding.fix);
    });
  });
}

std::vector<Finding> run_check(const Check& check, const Host& host) {
  const auto work = [&] {
    Findings findings;
    check.run(host, findings);
    std::string text;
    JsonWriter json(text);
    write_findings(json, findings.all);
    return text;
  };
  const std::string name(check.name);
  try {
    return read_json(run_in_child(work, kCheckTimeout), [&](const Json& answer) {
      std::vector<Finding> findings;
      for (const Json& each : answer) {
        const auto severity =
            std::ranges::find(kSeverityNames, each.value("status", "")) - kSeverityNames.begin();
        findings.push_back(
            {name, static_cast<Severity>(severity), each.at("message"), each.value("remedy", "")});
      }
      return findings;
    });
  } catch (const Error& error) {
    return {{name, Severity::fault, fmt::format("this check failed to run: {}", error.what()),
             "remove that cause, such as a file system or a server that hangs, and try again"}};
  }
}

Diagnosis diagnose(const std::string& config) {
  std::optional<Host> host;
  try {
    host = inspect_host(config);
  } catch (const Error& error) {
    return {.findings = {{"slurm", Severity::fault, error.what(),
                          file_exists(slurm::slurm_conf_in_use())
                              ? "correct this error; no other check can run until then"
                              : "set SLURM_CONF to the path of slurm.conf. At a configless site, "
                                "start slurmd or sackd, which fetch the file"}}};
  }
  Diagnosis diagnosis{.roles = host->setup.roles()};
  for (const Check& check : kChecks) {
    for (Finding& finding : run_check(check, *host))
      diagnosis.findings.push_back(std::move(finding));
  }
  return diagnosis;
}

Severity worst_of(const Diagnosis& diagnosis) {
  Severity severity = Severity::ok;
  for (const Finding& finding : diagnosis.findings) {
    if (finding.severity != Severity::skipped) severity = std::max(severity, finding.severity);
  }
  return severity;
}

std::string to_json(const Diagnosis& diagnosis) {
  std::string text;
  JsonWriter json(text);
  json.object([&] {
    json.key("host").text(short_host_name());
    json.key("roles").texts(diagnosis.roles);
    json.key("verdict").text(name_of(worst_of(diagnosis)));
    write_findings(json.key("findings"), diagnosis.findings);
  });
  return text + '\n';
}

std::string count_text(const Diagnosis& diagnosis, Severity severity) {
  const auto count = std::ranges::count(diagnosis.findings, severity, &Finding::severity);
  return counted(count, name_of(severity));
}

void print(const Diagnosis& diagnosis) {
  using cli::Colour;
  constexpr std::array kColours{Colour::green, Colour::dim, Colour::yellow, Colour::red};
  const auto paint = cli::Palette::for_stdout();
  if (!diagnosis.roles.empty())
    fmt::print("{}: {}\n\n", short_host_name(), join(diagnosis.roles, ", "));
  for (const Finding& finding : diagnosis.findings) {
    fmt::print("{} {:13}  {}\n",
               paint(kColours[static_cast<size_t>(finding.severity)],
                     fmt::format("{:8}", name_of(finding.severity))),
               finding.check, printable(finding.message));
    if (!finding.fix.empty()) fmt::print("{:24}Fix: {}\n", "", printable(finding.fix));
  }
  fmt::print("\n{}, {}\n", count_text(diagnosis, Severity::fault),
             count_text(diagnosis, Severity::warning));
}

}  // namespace

int doctor(const std::string& config, bool json) {
  // Under sudo or cron, Slurm's programs may not be on the path.
  setenv("PATH", (environment_or("PATH", "/usr/bin") + ':' + slurm::program_path()).c_str(), 1);
  const auto diagnosis = diagnose(config);
  if (json) {
    fmt::print("{}", to_json(diagnosis));
  } else {
    print(diagnosis);
  }
  return worst_of(diagnosis) == Severity::fault ? 1 : 0;
}

}  // namespace steward::commands
