#include "commands/doctor/doctor.h"

#include "commands/commands.h"
#include "core/cli/colour.h"
#include "core/os/host.h"
#include "slurm/api/directories.h"

namespace steward::tools {
namespace {

using cli::Colour;
using site::Grade;

std::string tally(const site::Diagnosis& diagnosis, Grade grade) {
  const auto count = std::ranges::count(diagnosis.findings, grade, &site::Finding::grade);
  return counted(count, site::name_of(grade));
}

void print(const site::Diagnosis& diagnosis) {
  constexpr std::array kColours{Colour::green, Colour::dim, Colour::yellow, Colour::red};
  const auto paint = cli::Palette::for_stdout();
  if (!diagnosis.roles.empty())
    fmt::print("{}: {}\n\n", short_host_name(), join(diagnosis.roles, ", "));
  for (const site::Finding& finding : diagnosis.findings) {
    fmt::print("{} {:13}  {}\n",
               paint(kColours[static_cast<size_t>(finding.grade)],
                     fmt::format("{:8}", site::name_of(finding.grade))),
               finding.exam, printable(finding.message));
    if (!finding.remedy.empty()) fmt::print("{:24}To mend: {}\n", "", printable(finding.remedy));
  }
  fmt::print("\n{}, {}\n", tally(diagnosis, Grade::fault), tally(diagnosis, Grade::warning));
}

}  // namespace

int doctor(const std::string& config, bool json) {
  // Under sudo or cron, Slurm's programs may not be on the path.
  setenv("PATH", (environment_or("PATH", "/usr/bin") + ':' + slurm::program_path()).c_str(), 1);
  const auto diagnosis = site::Diagnosis::of_this_host(config);
  if (json) {
    fmt::print("{}", diagnosis.to_json());
  } else {
    print(diagnosis);
  }
  return diagnosis.worst() == Grade::fault ? 1 : 0;
}

}  // namespace steward::tools
