// That each plugin which this host's Slurm will load is there, and was built for that Slurm.
#include "commands/doctor/check.h"
#include "core/os/process.h"
#include "slurm/conf/plugin_file.h"

namespace steward::commands {
namespace {

using slurm::Release;

/// Of the program that will load the plugins.
Release installed_slurm(const Survey& survey) {
  std::string program = survey.is_node ? "slurmd" : "sbatch";
  if (survey.is_controller) program = "slurmctld";
  const std::string output = run_program({program, "-V"}, std::chrono::seconds(10));
  const std::vector<std::string_view> words = split(output, " \n");
  const std::vector<std::string_view> parts = split(words.empty() ? "" : words.back(), ".-");
  const auto part = [&](size_t index) {
    const auto number = index < parts.size() ? parse_number(parts[index]) : std::nullopt;
    if (!number) throw Error("{} -V says {}", program, excerpt(output));
    return static_cast<unsigned>(*number);
  };
  return {part(0), part(1), part(2)};
}

bool share_major(const Release& a, const Release& b) {
  return a.major == b.major && a.minor == b.minor;
}

struct Wanted {
  std::string name;  ///< Or its path.
  std::string_view package;
  std::string_view otherwise;
  bool is_spank = false;  ///< Slurm lets these differ in the patch release.
  std::string_view helper;
};

std::vector<Wanted> wanted_by(const Survey& survey) {
  std::vector<Wanted> plugins;
  if (survey.is_controller && survey.submits_through("steward"))
    plugins.push_back({std::string(kSubmitPlugin), "steward-controller", "slurmctld cannot start"});
  if (survey.is_node && survey.has_task_plugin("steward"))
    plugins.push_back({std::string(kTaskPlugin), "steward-node", "slurmd cannot start"});
  if (const slurm::Plugstack::Entry* entry = survey.plugstack.find(kNodePlugin))
    plugins.push_back({entry->plugin, "steward",
                       entry->is_required ? "no job can be sent or run here" : "it is skipped",
                       true, survey.is_node ? "steward-node" : ""});
  // Another project has a plugin of this name.
  if (const slurm::Plugstack::Entry* entry = survey.plugstack.find(kReportPlugin))
    plugins.push_back({entry->plugin, "steward", "no step is reported", true});
  return plugins;
}

std::string rebuild(const Release& slurm) {
  return fmt::format("install a Steward that was built for Slurm {}", slurm.name());
}

void examine(const Wanted& wanted, const Survey& survey, const Release& slurm, Notes& notes) {
  const std::string path = survey.find_plugin(wanted.name);
  if (path.empty()) {
    notes.fault(
        fmt::format("Slurm cannot find {}, so {}", wanted.name, wanted.otherwise),
        fmt::format("install the package {}, or correct the path or PluginDir", wanted.package));
    return;
  }
  const std::optional<Release> release = slurm::release_of_plugin(read_file(path, size_t{1} << 30));
  if (!release) {
    notes.fault(fmt::format("{} is no Slurm plugin, so {}", path, wanted.otherwise),
                rebuild(slurm));
  } else if (!share_major(*release, slurm) || (!wanted.is_spank && release->micro != slurm.micro)) {
    notes.fault(fmt::format("{} is for Slurm {}, so {} with {}", path, release->name(),
                            wanted.otherwise, slurm.name()),
                rebuild(slurm));
  } else {
    notes.ok(fmt::format("{} fits Slurm {}", path, slurm.name()));
  }
  if (!wanted.helper.empty() && !file_exists(path_beside(path, wanted.helper)))
    notes.fault(fmt::format("there is no {} beside {}, so jobs get no checks or scratch",
                            wanted.helper, path),
                "install the package steward-node");
}

}  // namespace

void examine_plugins(const Host& host, Notes& notes) {
  const Survey& survey = host.survey;
  for (const std::string& directory : survey.plugin_directories()) {
    if (!file_exists(directory))
      notes.fault(fmt::format("there is no {}, which is in PluginDir", directory),
                  "make the directory here, or take it out of PluginDir");
  }
  if (!notes.findings.empty()) return;  // Slurm's programs would not start, even to say -V.

  const Release slurm = installed_slurm(survey);
  if (!share_major(slurm::built_for(), slurm))
    notes.fault(fmt::format("Steward's programs are for Slurm {}, and this host has {}",
                            slurm::built_for().name(), slurm.name()),
                rebuild(slurm));
  for (const Wanted& wanted : wanted_by(survey)) examine(wanted, survey, slurm, notes);
  const std::string program = survey.conf.value("HealthCheckProgram");
  if (survey.is_node && name_in(program) == "steward-health" && !file_exists(program))
    notes.fault(fmt::format("there is no {}, which is HealthCheckProgram", program),
                "install the package steward-node, or correct the path");
  if (notes.findings.empty()) notes.ok(fmt::format("Steward fits Slurm {}", slurm.name()));
}

}  // namespace steward::commands
