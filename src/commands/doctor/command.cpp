#include "commands/doctor/doctor.h"

#include "commands/commands.h"
#include "core/cli/colour.h"
#include "core/os/host.h"
#include "slurm/api/directories.h"

namespace steward::commands {
namespace {

using cli::Colour;

std::string count_text(const Diagnosis& diagnosis, Severity severity) {
  const auto count = std::ranges::count(diagnosis.findings, severity, &Finding::severity);
  return counted(count, name_of(severity));
}

void print(const Diagnosis& diagnosis) {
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
  const auto diagnosis = Diagnosis::of_this_host(config);
  if (json) {
    fmt::print("{}", diagnosis.to_json());
  } else {
    print(diagnosis);
  }
  return diagnosis.worst() == Severity::fault ? 1 : 0;
}

}  // namespace steward::commands
