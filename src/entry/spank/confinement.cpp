// Puts a step into the resctrl group that the prolog has chosen for its job.
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstring>
#include <fstream>
#include <memory>
#include <set>
#include <string>
#include <system_error>

#include "entry/spank/hooks.h"
#include "node/resctrl/protocol.h"

namespace steward::spank {
namespace {

// A slurmstepd serves one step. These variables are set before it has tasks. They have no
// destructors, because slurmstepd may exit while another thread adopts a process.
std::array<char, 4096> note_path;
std::array<char, 1024> failure;

struct Note {
  std::string group;
  std::string monitor;
  std::string words;

  /// All empty if the job has none.
  static Note read() {
    std::ifstream file(note_path.data());
    if (!file && errno != ENOENT)
      throw std::system_error(errno, std::generic_category(), note_path.data());
    Note note;
    for (std::string* line : {&note.group, &note.monitor, &note.words}) std::getline(file, *line);
    return note;
  }
};

/// Returns an errno.
int write_task(const std::string& directory, const std::string& thread) {
  const int file = open((directory + "/tasks").c_str(), O_WRONLY | O_CLOEXEC);
  if (file < 0) return errno;
  const int result = write(file, thread.data(), thread.size()) < 0 ? errno : 0;
  close(file);
  return result;
}

/// "0" is the calling thread. What it starts later inherits both groups.
void move(const std::string& thread, const Note& note) {
  const int error = note.group.empty() ? 0 : write_task(note.group, thread);
  if (error != 0 && error != ESRCH)
    throw std::system_error(error, std::generic_category(), "cannot join " + note.group);
  if (!note.monitor.empty()) write_task(note.monitor, thread);
}

/// Returns false if the process has no thread that was not moved before.
bool move_new_threads(pid_t pid, const Note& note, std::set<std::string>& moved) {
  const std::string path = "/proc/" + std::to_string(pid) + "/task";
  const std::unique_ptr<DIR, int (*)(DIR*)> threads(opendir(path.c_str()), closedir);
  if (!threads && errno != ENOENT) throw std::system_error(errno, std::generic_category(), path);
  const size_t before = moved.size();
  while (const dirent* entry = threads ? readdir(threads.get()) : nullptr) {
    if (entry->d_name[0] != '.' && moved.emplace(entry->d_name).second) move(entry->d_name, note);
  }
  return moved.size() > before;
}

}  // namespace

bool confines_jobs(Arguments arguments) noexcept {
  struct stat limits{};
  guarded([&] { stat((state_directory(arguments) + resctrl::kLimitsFile).c_str(), &limits); });
  return limits.st_size > 0;
}

bool confine_step(spank_t spank, Arguments arguments) noexcept {
  const auto start = std::chrono::steady_clock::now();
  const Step step = Step::of(spank);
  const bool is_done = guarded([&] {
    const std::string state = state_directory(arguments);
    std::snprintf(note_path.data(), note_path.size(), "%s%s%s.%u", state.c_str(),
                  resctrl::kPlacementsDirectory, step.node, step.job);
    try {
      const Note note = Note::read();
      if (note.words.empty()) return;
      move("0", note);
      const std::chrono::duration<double, std::milli> taken =
          std::chrono::steady_clock::now() - start;
      slurm_info("steward: resctrl: step %u.%s is %s after %.3f ms", step.job, step.name().c_str(),
                 note.words.c_str(), taken.count());
    } catch (const std::exception& error) {
      std::snprintf(failure.data(), failure.size(), "%s", error.what());
      throw;
    }
  });
  // Other steps fail later, in their tasks, where the user sees the message.
  return is_done || step.id != SLURM_EXTERN_CONT;
}

void end_task_unless_confined() noexcept {
  if (failure[0] == '\0') return;
  slurm_error(
      "steward: this step does not start, because its share of cache and memory bandwidth "
      "cannot be enforced: %s. Please tell your administrators.",
      failure.data());
  // Slurm would ignore an error code from a plugin that is `optional`.
  _exit(1);
}

bool adopt(pid_t pid) noexcept {
  return guarded([&] {
    const Note note = Note::read();
    if (note.words.empty()) return;
    // A thread that has not been moved yet may start another, so several passes are needed. New
    // threads of a moved thread inherit the group, so a few passes are enough even if the process
    // keeps starting threads.
    constexpr int kMaxPasses = 16;
    std::set<std::string> moved;
    for (int pass = 0; pass < kMaxPasses && move_new_threads(pid, note, moved);) ++pass;
    slurm_info("steward: resctrl: adopted process %d is %s", pid, note.words.c_str());
  });
}

}  // namespace steward::spank
