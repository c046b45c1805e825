#include "node/health/job_cgroups.h"

#include <unistd.h>

#include "core/base/error.h"
#include "core/os/file.h"
#include "node/health/hardware.h"

namespace steward::health {

// A line of /proc/self/cgroup is one of these, where JOB is `job_7`, or from 26.05 a SLUID:
//   5:devices:/slurm/uid_1000/JOB/step_extern
//   0::/system.slice/slurmstepd.scope/JOB/step_extern/slurm
void leave_job_cgroups() {
  for (const std::string list = read_system_file("/proc/self/cgroup");
       const std::string_view line : lines_of(list)) {
    const std::vector<std::string_view> fields = fields_of(line, ':');
    const size_t step = fields.size() == 3 ? fields[2].find("/step_extern") : std::string::npos;
    // Slurm tracks processes with the freezer, which limits nothing.
    if (step == std::string::npos || fields[1] == "freezer") continue;
    std::string above = directory_of(fields[2].substr(0, step));
    if (name_in(above).starts_with("uid_")) above = directory_of(above);
    // Version 2 allows no process in a group that has children. Slurm keeps `system` for its own.
    const std::string group =
        fields[1].empty() ? above + "/system" : fmt::format("/{}{}", fields[1], above);
    write_file(fmt::format("/sys/fs/cgroup{}/cgroup.procs", group), std::to_string(getpid()));
  }
}

}  // namespace steward::health
