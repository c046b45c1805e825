#include "slurm/lab/processes.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "core/os/process.h"

namespace steward::lab {
namespace {

struct Status {
  bool is_alive = false;
  uint64_t parent = 0;
};

Status status_of(uint64_t pid) {
  try {
    const std::string stat = read_file(fmt::format("/proc/{}/stat", pid), 4096);
    const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), " ");
    return {fields.at(0) != "Z", parse_number(fields.at(1)).value_or(0)};
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace

bool is_alive(pid_t pid) { return status_of(static_cast<uint64_t>(pid)).is_alive; }

void kill_descendants() {
  // This process adopts the children of each process that it kills.
  do {
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      const auto pid = parse_number(entry.path().filename().string());
      if (pid && std::cmp_equal(status_of(*pid).parent, getpid()))
        kill(static_cast<pid_t>(*pid), SIGKILL);
    }
  } while (wait(nullptr) > 0);
}

int wait_for_foreground_child(pid_t child) {
  for (const int signal : {SIGINT, SIGQUIT}) std::signal(signal, SIG_IGN);
  return wait_for_child(child);
}

void use_lab_environment(const Strings& variables) {
  Strings all = own_environment();
  std::erase_if(all, [](const std::string& variable) {
    for (const char* prefix :
         {"SLURM", "SBATCH_", "SALLOC_", "SRUN_", "SQUEUE_", "SINFO_", "SACCT"})
      if (variable.starts_with(prefix)) return !variable.starts_with("SLURM_CONFIG_YAML=");
    return false;
  });
  all.insert(all.end(), variables.begin(), variables.end());
  replace_environment(all);
}

}  // namespace steward::lab
