#include "commands/doctor/doctor.h"

#include <unistd.h>

#include "core/base/json.h"
#include "core/base/json_writer.h"
#include "core/os/fork.h"
#include "core/os/host.h"
#include "node/health/processes.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

constexpr auto kCheckTimeout = std::chrono::seconds(20);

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
    {"munge", check_munge},
    {"daemons", check_daemons},
    {"controller", check_controller},
    {"nodes", check_node_notices},
    {"stewardd", check_stewardd},
    {"broker", check_broker},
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

}  // namespace

Diagnosis Diagnosis::of_this_host(const std::string& config) {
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

Severity Diagnosis::worst() const {
  Severity severity = Severity::ok;
  for (const Finding& finding : findings) {
    if (finding.severity != Severity::skipped) severity = std::max(severity, finding.severity);
  }
  return severity;
}

std::string Diagnosis::to_json() const {
  std::string text;
  JsonWriter json(text);
  json.object([&] {
    json.key("host").text(short_host_name());
    json.key("roles").texts(roles);
    json.key("verdict").text(name_of(worst()));
    write_findings(json.key("findings"), findings);
  });
  return text + '\n';
}

}  // namespace steward::commands
