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

constexpr auto kPatience = std::chrono::seconds(20);

struct Exam {
  std::string_view name;
  void (*run)(const Host&, Notes&);
};

constexpr auto kExams = std::to_array<Exam>({
    {"configuration", examine_configuration},
    {"policy", examine_policy},
    {"health", examine_health_checks},
    {"lines", examine_lines},
    {"plugins", examine_plugins},
    {"secrets", examine_secrets},
    {"permissions", examine_permissions},
    {"munge", examine_munge},
    {"daemons", examine_daemons},
    {"controller", examine_controller},
    {"nodes", examine_node_notices},
    {"stewardd", examine_stewardd},
    {"broker", examine_broker},
});

std::string config_in_use(const Survey& survey) {
  const slurm::Plugstack::Entry* plugin = survey.plugstack.find(kNodePlugin);
  const bool is_named = plugin != nullptr && !plugin->argument("config").empty();
  return is_named && survey.is_node && !survey.is_controller
             ? plugin->argument("config")
             : find_config(slurm::slurm_conf_path());
}

void list_processes(Host& host) {
  if (access("/proc/1/stat", R_OK) < 0) return;
  for (health::Process& process : health::Process::all()) {
    if (process.state().is_alive()) host.processes.emplace(process.state().name, process.pid());
  }
}

Host look_at_host(const std::string& config) {
  Host host{.survey = Survey::take(slurm::slurm_conf_in_use())};
  list_processes(host);
  // One that joins by itself, or has another name in Slurm, is known by its daemon.
  host.survey.is_node |= host.runs("slurmd");
  host.config_path = config.empty() ? config_in_use(host.survey) : config;
  ConfigFiles files(host.config_path);
  // A node may have only Slurm's resctrl.yaml.
  if (!host.has_config_file()) files.supply_main("{}");
  try {
    Configuration found = Configuration::read(files);
    host.parts = found.parts(files, host.survey);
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
      json.key("check").text(finding.exam);
      json.key("status").text(name_of(finding.grade));
      json.key("message").text(finding.message);
      if (!finding.remedy.empty()) json.key("remedy").text(finding.remedy);
    });
  });
}

std::vector<Finding> sit(const Exam& exam, const Host& host) {
  const auto work = [&] {
    Notes notes;
    exam.run(host, notes);
    std::string text;
    JsonWriter json(text);
    write_findings(json, notes.findings);
    return text;
  };
  const std::string name(exam.name);
  try {
    return read_json(run_in_child(work, kPatience), [&](const Json& answer) {
      std::vector<Finding> findings;
      for (const Json& each : answer) {
        const auto grade =
            std::ranges::find(kGradeNames, each.value("status", "")) - kGradeNames.begin();
        findings.push_back(
            {name, static_cast<Grade>(grade), each.at("message"), each.value("remedy", "")});
      }
      return findings;
    });
  } catch (const Error& error) {
    return {{name, Grade::fault, fmt::format("this could not be checked: {}", error.what()),
             "remove that cause, such as a file system or a server that hangs, and try again"}};
  }
}

}  // namespace

Diagnosis Diagnosis::of_this_host(const std::string& config) {
  std::optional<Host> host;
  try {
    host = look_at_host(config);
  } catch (const Error& error) {
    return {.findings = {{"slurm", Grade::fault, error.what(),
                          file_exists(slurm::slurm_conf_in_use())
                              ? "correct it; nothing else can be checked until then"
                              : "name slurm.conf in SLURM_CONF; or at a configless site, start "
                                "slurmd or sackd, which fetch it"}}};
  }
  Diagnosis diagnosis{.roles = host->survey.roles()};
  for (const Exam& exam : kExams) {
    for (Finding& finding : sit(exam, *host)) diagnosis.findings.push_back(std::move(finding));
  }
  return diagnosis;
}

Grade Diagnosis::worst() const {
  Grade grade = Grade::ok;
  for (const Finding& finding : findings) {
    if (finding.grade != Grade::skipped) grade = std::max(grade, finding.grade);
  }
  return grade;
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
