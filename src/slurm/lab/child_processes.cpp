#include "slurm/lab/child_processes.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "core/base/error.h"
#include "core/os/process.h"
#include "slurm/lab/host.h"

namespace steward::lab {

using namespace std::chrono_literals;

void ChildProcesses::launch(const std::string& name, const Strings& command) {
  running_[name] = spawn(
      command, open_file(directory_ / ("log/" + name + ".out"), O_WRONLY | O_CREAT | O_APPEND));
}

void ChildProcesses::reap() {
  for (pid_t child = 0; (child = waitpid(-1, nullptr, WNOHANG)) > 0;) {
    const auto found =
        std::ranges::find_if(running_, [&](const auto& entry) { return entry.second == child; });
    if (found == running_.end()) continue;
    ended_.push_back(found->first);
    running_.erase(found);
  }
}

void ChildProcesses::fail(const std::string& name, std::string_view what) const {
  const std::string output = directory_.read("log/" + name + ".out");
  std::vector<std::string_view> lines = split(output, "\n");
  if (lines.size() > 8) lines.erase(lines.begin(), lines.end() - 8);
  throw Error("{} {}. The end of its log:\n  {}", name, what, join(lines, "\n  "));
}

void ChildProcesses::await(const std::string& name, const std::function<bool()>& is_ready) {
  const auto start = Clock::now();
  while (!is_ready()) {
    reap();
    const auto waited = Clock::now() - start;
    if (!ended_.empty()) fail(ended_.front(), "exited");
    if (waited > 120s) fail(name, "did not become ready");
    std::this_thread::sleep_for(std::clamp<Clock::duration>(waited / 10, 1ms, 20ms));
  }
}

void ChildProcesses::start_munged(const std::string& program) {
  const std::string socket = directory_ / Directory::kMungeSocket;
  write_file(directory_ / "etc/munge.key", random_secret(), 0600);
  launch("munged", {program, "--foreground", "--force", "--socket=" + socket,
                    "--key-file=" + directory_ / "etc/munge.key",
                    "--pid-file=" + directory_ / "run/munged.pid",
                    "--seed-file=" + directory_ / "run/munged.seed"});
  await("munged",
        [&] { return file_exists(directory_ / "run/munged.pid") && file_exists(socket); });
}

void ChildProcesses::stop(const std::string& name, int signal) {
  ended_.clear();
  if (const auto child = running_.find(name); child != running_.end()) {
    kill(child->second, signal);
    waitpid(child->second, nullptr, 0);
    running_.erase(child);
  }
}

}  // namespace steward::lab
