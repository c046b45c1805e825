// Checks that each plugin that Slurm will load on this host exists and was built for that Slurm.
#include "commands/doctor/check.h"
#include "core/os/process.h"
#include "slurm/conf/plugin_file.h"
#include "slurm/controller/missing_internals.h"
#include "slurm/lab/private_controller.h"

namespace steward::commands {
namespace {

using slurm::Release;

/// The release of the program that will load the plugins.
Release installed_slurm(const SlurmSetup& setup) {
  std::string program = setup.is_node ? "slurmd" : "sbatch";
  if (setup.is_controller) program = "slurmctld";
  const std::string output = run_program({program, "-V"}, std::chrono::seconds(10));
  const std::vector<std::string_view> words = split(output, " \n");
  const std::vector<std::string_view> numbers = split(words.empty() ? "" : words.back(), ".-");
  const auto part = [&](size_t index) {
    const auto number = index < numbers.size() ? parse_number(numbers[index]) : std::nullopt;
    if (!number)
      throw Error("cannot find a version in the output of {} -V: {}", program, excerpt(output));
    return static_cast<unsigned>(*number);
  };
  return {part(0), part(1), part(2)};
}

bool is_same_release_series(const Release& a, const Release& b) {
  return a.major == b.major && a.minor == b.minor;
}

struct RequiredPlugin {
  std::string name;  ///< A file name or a path.
  std::string_view package;
  std::string_view consequence;
  std::string_view helper;
};

std::vector<RequiredPlugin> required_plugins(const SlurmSetup& setup) {
  std::vector<RequiredPlugin> plugins;
  if (setup.is_controller && setup.has_submit_plugin("steward"))
    plugins.push_back({std::string(kSubmitPlugin), "steward-controller", "slurmctld cannot start"});
  if (setup.is_node && setup.has_task_plugin("steward"))
    plugins.push_back({std::string(kTaskPlugin), "steward-node", "slurmd cannot start"});
  if (const slurm::Plugstack::Entry* entry = setup.plugstack.find(kNodePlugin))
    plugins.push_back({entry->plugin, "steward",
                       entry->is_required ? "no job can be submitted or run on this host"
                                          : "Slurm skips the plugin",
                       setup.is_node ? "steward-node" : ""});
  // Another project has a plugin of this name.
  if (const slurm::Plugstack::Entry* entry = setup.plugstack.find(kReportPlugin))
    plugins.push_back({entry->plugin, "steward", "no step is reported"});
  return plugins;
}

std::string rebuild(const Release& slurm) {
  return fmt::format("install a Steward package that was built for Slurm {}", slurm.name());
}

void check_plugin(const RequiredPlugin& plugin, const SlurmSetup& setup, const Release& slurm,
                  Findings& findings) {
  const std::string path = setup.find_plugin(plugin.name);
  if (path.empty()) {
    findings.fault(
        fmt::format("Slurm cannot find {}, so {}", plugin.name, plugin.consequence),
        fmt::format("install the package {}, or correct the path or PluginDir", plugin.package));
    return;
  }
  const std::optional<Release> release = slurm::release_of_plugin(read_file(path, size_t{1} << 30));
  if (!release) {
    findings.fault(fmt::format("{} is not a Slurm plugin, so {}", path, plugin.consequence),
                   rebuild(slurm));
  } else if (!is_same_release_series(*release, slurm)) {
    findings.fault(fmt::format("{} is for Slurm {}, so {} with {}", path, release->name(),
                               plugin.consequence, slurm.name()),
                   rebuild(slurm));
  } else {
    findings.ok(fmt::format("{} fits Slurm {}", path, slurm.name()));
  }
  if (!plugin.helper.empty() && !file_exists(path_beside(path, plugin.helper)))
    findings.fault(fmt::format("there is no {} beside {}, so jobs get no checks or scratch",
                               plugin.helper, path),
                   "install the package steward-node");
}

/// The plugin checks the same when it starts. This shows the result before slurmctld is restarted.
void check_internals(const SlurmSetup& setup, const Release& slurm, Findings& findings) {
  constexpr size_t kLargest = size_t{1} << 30;
  auto symbols = slurm::exported_symbols(read_file(lab::require_program("slurmctld"), kLargest));
  if (symbols.empty()) return;  // It is a script that starts the real program.
  if (const std::string library = setup.find_plugin("libslurmfull.so"); !library.empty())
    symbols.merge(slurm::exported_symbols(read_file(library, kLargest)));
  for (const std::string& problem :
       slurm::missing_internals([&](const char* name) { return symbols.contains(name); }))
    findings.fault(problem, fmt::format("return to Slurm {} until Steward supports {}",
                                        slurm::built_for().name(), slurm.name()));
}

}  // namespace

void check_plugins(const Host& host, Findings& findings) {
  const SlurmSetup& setup = host.setup;
  for (const std::string& directory : setup.plugin_directories()) {
    if (!file_exists(directory))
      findings.fault(fmt::format("PluginDir lists {}, which does not exist", directory),
                     "create the directory, or remove it from PluginDir");
  }
  if (!findings.all.empty()) return;  // Slurm's programs would fail, even with -V.

  const Release slurm = installed_slurm(setup);
  if (!is_same_release_series(slurm::built_for(), slurm))
    findings.fault(fmt::format("Steward's programs are for Slurm {}, and this host has {}",
                               slurm::built_for().name(), slurm.name()),
                   rebuild(slurm));
  for (const RequiredPlugin& plugin : required_plugins(setup))
    check_plugin(plugin, setup, slurm, findings);
  if (setup.is_controller && setup.enforces_policy() && slurm.name() != slurm::built_for().name())
    check_internals(setup, slurm, findings);
  const std::string program = setup.conf.value("HealthCheckProgram");
  if (setup.is_node && name_in(program) == "steward-health" && !file_exists(program))
    findings.fault(fmt::format("HealthCheckProgram is {}, which does not exist", program),
                   "install the package steward-node, or correct the path");
  if (findings.all.empty()) findings.ok(fmt::format("Steward fits Slurm {}", slurm.name()));
}

}  // namespace steward::commands
