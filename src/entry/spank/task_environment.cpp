#include <unistd.h>

#include <array>
#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "entry/spank/hooks.h"
#include "node/gate/protocol.h"

namespace steward::spank {
namespace {

using Value = std::optional<std::string>;

class Task {
 public:
  explicit Task(spank_t spank) : spank_(spank) {}

  Value get(const std::string& name) {
    const auto size = static_cast<int>(buffer_.size());
    if (spank_getenv(spank_, name.c_str(), buffer_.data(), size) != ESPANK_SUCCESS)
      return std::nullopt;
    return buffer_.data();
  }

  /// Without a value the variable is unset, so that it is not inherited from the job that submitted
  /// this one.
  void set(const std::string& name, const Value& value) const {
    if (value) {
      spank_setenv(spank_, name.c_str(), value->c_str(), 1);
    } else {
      spank_unsetenv(spank_, name.c_str());
    }
  }

  uint32_t number(spank_item_t item) const {
    uint32_t value = 0;
    spank_get_item(spank_, item, &value);
    return value;
  }

 private:
  spank_t spank_;
  std::vector<char> buffer_ = std::vector<char>(size_t{128} << 10);  ///< The kernel's own limit.
};

/// PBS_ENVIRONMENT is left out on purpose, because Intel MPI would then assume real PBS.
void set_pbs_variables(Task& task, bool is_first_step) {
  constexpr std::array<std::pair<const char*, const char*>, 10> kFromSlurm{{
      {"PBS_ACCOUNT", "SLURM_JOB_ACCOUNT"},
      {"PBS_ARRAYID", "SLURM_ARRAY_TASK_ID"},
      {"PBS_ARRAY_ID", "SLURM_ARRAY_JOB_ID"},
      {"PBS_ARRAY_INDEX", "SLURM_ARRAY_TASK_ID"},
      {"PBS_JOBNAME", "SLURM_JOB_NAME"},
      {"PBS_NODENUM", "SLURM_NODEID"},
      {"PBS_O_HOST", "SLURM_SUBMIT_HOST"},
      {"PBS_O_QUEUE", "SLURM_JOB_PARTITION"},
      {"PBS_O_WORKDIR", "SLURM_SUBMIT_DIR"},
      {"PBS_QUEUE", "SLURM_JOB_PARTITION"},
  }};
  for (const auto& [name, source] : kFromSlurm) task.set(name, task.get(source));
  task.set("PBS_TASKNUM", std::to_string(task.number(S_TASK_GLOBAL_ID) + 1));
  std::array<char, 4096> directory{};
  task.set("PBS_JOBDIR",
           getcwd(directory.data(), directory.size()) == nullptr ? Value() : directory.data());
  // These variables describe the submission, and a script may change PATH before it starts a step.
  if (!is_first_step) return;
  for (const std::string name : {"HOME", "LANG", "LOGNAME", "MAIL", "PATH", "SHELL", "SYSTEM"})
    task.set("PBS_O_" + name, task.get(name));
}

std::string job_directory(Task& task, Arguments arguments) {
  return state_directory(arguments) + "/jobs/" + task.get("SLURMD_NODENAME").value_or("") + '/' +
         std::to_string(task.number(S_JOB_ID));
}

}  // namespace

void end_task_if_refused(spank_t spank, Arguments arguments) noexcept {
  guarded([&] {
    Task task(spank);
    if (access((job_directory(task, arguments) + node::kRefusedSuffix).c_str(), F_OK) < 0) return;
    slurm_error("steward: this node cannot run the job; jobinfo says why");
    _exit(1);
  });
}

void set_task_environment(spank_t spank, Arguments arguments) noexcept {
  guarded([&] {
    Task task(spank);
    const std::string job = std::to_string(task.number(S_JOB_ID));
    const bool is_first_step = task.get("STEWARD_JOB") != job;
    const std::string scratch = task.get("STEWARD_SCRATCH").value_or("");
    const bool has_own_tmpdir =
        !is_first_step && task.get("TMPDIR") != scratch.substr(0, scratch.find(':'));
    std::ifstream file(job_directory(task, arguments) + node::kEnvironmentFile);
    for (std::string line; std::getline(file, line);) {
      const size_t equals = line.find('=');
      if (line.starts_with("TMPDIR=") && has_own_tmpdir) continue;
      task.set(line.substr(0, equals),
               equals + 1 == line.size() ? Value() : line.substr(equals + 1));
      task.set("STEWARD_JOB", job);
      if (line.starts_with("PBS_JOBID=")) set_pbs_variables(task, is_first_step);
    }
  });
}

}  // namespace steward::spank
