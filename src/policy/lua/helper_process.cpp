#include "policy/lua/helper_process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>

#include "build_info.h"
#include "core/os/process.h"
#include "core/os/worker.h"
#include "policy/lua/protocol.h"
#include "slurm/api/directories.h"
#include "slurm/api/installation.h"
#include "slurm/controller/controller.h"

namespace steward::policy::lua {
namespace {

using namespace std::chrono_literals;

/// Collects the helpers that have ended, so that no request waits for one.
class Reaper {
 public:
  /// A process that is blocked in the kernel, as on a hung file system, cannot be killed.
  static constexpr size_t kMostStuck = 32;

  /// Never destroyed: a policy may be freed while slurmctld exits.
  static Reaper& instance() {
    static auto* const kReaper = new Reaper;
    return *kReaper;
  }

  void add(pid_t pid, Fd lifeline) {
    const std::lock_guard lock(mutex_);
    ending_.push_back({pid, std::move(lifeline), Clock::now() + 5s});
    worker_.wake();
  }

  size_t stuck() {
    const std::lock_guard lock(mutex_);
    return std::ranges::count_if(ending_, &Ending::is_overdue);
  }

 private:
  struct Ending {
    pid_t pid;
    Fd lifeline;
    Clock::time_point deadline;

    bool is_overdue() const { return Clock::now() > deadline; }
  };

  Milliseconds collect() {
    const std::lock_guard lock(mutex_);
    std::erase_if(ending_,
                  [](const Ending& each) { return waitpid(each.pid, nullptr, WNOHANG) != 0; });
    for (const Ending& each : ending_) {
      if (each.is_overdue()) ::kill(-each.pid, SIGKILL);
    }
    return ending_.empty() ? Worker::kUntilWoken : 100ms;
  }

  std::mutex mutex_;
  std::vector<Ending> ending_;
  Worker worker_{"steward-reaper", [this] { return collect(); }};
};

std::string helper_directory() {
  Dl_info plugin{};
  if (!slurm::is_in_controller() || dladdr(reinterpret_cast<void*>(&build_name), &plugin) == 0)
    return slurm::own_plugin_directory();
  return std::filesystem::weakly_canonical(plugin.dli_fname).parent_path();
}

/// The file stays open, so that a running slurmctld keeps its own release's helper after an
/// upgrade.
const Fd& helper_program() {
  static const auto* const kProgram =
      new Fd(open_file(helper_directory() + "/steward-lua", O_PATH));
  return *kProgram;
}

}  // namespace

std::string build_name() {
  return fmt::format("{}-slurm-{}", build_info::kVersion, slurm::built_for().name());
}

HelperProcess::HelperProcess(const Fd& socket) {
  if (Reaper::instance().stuck() >= Reaper::kMostStuck)
    throw Error("{} earlier Lua processes are blocked and cannot be killed", Reaper::kMostStuck);
  Pipe lifeline = Pipe::open();
  const std::string program = fmt::format("/proc/self/fd/{}", int{kProgramFd});
  pid_ = spawn(
      {"steward-lua", build_name()},
      {.program = program.c_str(), .more_files = {&socket, &lifeline.reading, &helper_program()}});
  // When the writing end is closed, the kernel sends this signal to the group. PR_SET_PDEATHSIG
  // would do that when this thread ends.
  fcntl(lifeline.reading.get(), F_SETOWN, -pid_);
  fcntl(lifeline.reading.get(), F_SETSIG, SIGKILL);
  fcntl(lifeline.reading.get(), F_SETFL, O_ASYNC);
  lifeline_ = std::move(lifeline.writing);
}

HelperProcess::~HelperProcess() { Reaper::instance().add(pid_, std::move(lifeline_)); }

void HelperProcess::kill() const { ::kill(-pid_, SIGKILL); }

std::string HelperProcess::describe_end() const {
  siginfo_t end{};
  for (const auto deadline = Clock::now() + 200ms; Clock::now() < deadline;) {
    if (waitid(P_PID, static_cast<id_t>(pid_), &end, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        end.si_pid != 0)
      break;
    std::this_thread::sleep_for(1ms);
  }
  if (end.si_pid == 0) return "closed its connection to Steward";
  if (end.si_code != CLD_EXITED) {
    const char* name = sigabbrev_np(end.si_status);
    return fmt::format("{} SIG{}", end.si_status == SIGKILL ? "was killed by" : "crashed with",
                       name == nullptr ? std::to_string(end.si_status) : name);
  }
  if (end.si_status == kOtherBuild) return "is from another release of Steward; restart slurmctld";
  return fmt::format("exited with status {}", end.si_status);
}

}  // namespace steward::policy::lua
