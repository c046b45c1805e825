// Tells steward-agent about a step. Slurm removes a job's cgroups when its last step ends, so the
// agent must read the totals before that.
#include <fcntl.h>
#include <sys/resource.h>

#include <atomic>

#include "entry/spank/hooks.h"
#include "node/usage/protocol.h"

namespace steward::spank {
namespace {

// A slurmstepd serves one step.
std::atomic<uint32_t> tasks_started;
std::atomic<uint32_t> tasks_ended;

usage::EndedProcesses ended_processes() {
  rusage all{};
  getrusage(RUSAGE_CHILDREN, &all);
  const auto microseconds = [](timeval time) { return time.tv_sec * 1'000'000 + time.tv_usec; };
  return {.largest = static_cast<uint64_t>(all.ru_maxrss) * 1024,
          .file_bytes = static_cast<uint64_t>(all.ru_inblock + all.ru_oublock) * 512,
          .cpu_microseconds =
              static_cast<uint64_t>(microseconds(all.ru_utime) + microseconds(all.ru_stime))};
}

}  // namespace

void on_task_start(spank_t spank, Arguments arguments) noexcept {
  if (tasks_started++ > 0) return;
  guarded([&] {
    const Step step = Step::of(spank);
    const std::string note = usage::notes_directory(state_directory(arguments), step.node) + '/' +
                             std::to_string(step.job);
    if (access(note.c_str(), F_OK) != 0) return;
    close(open((note + usage::kHasRunSuffix).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    usage::ask_for_sample(state_directory(arguments), step.node, step.job);
  });
}

void on_task_end(spank_t spank, Arguments arguments) noexcept {
  uint32_t tasks = 0;
  spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &tasks);
  if (++tasks_ended < tasks) return;
  guarded([&] {
    const Step step = Step::of(spank);
    usage::ask_for_sample(state_directory(arguments), step.node, step.job,
                          {step.name(), ended_processes()});
  });
}

}  // namespace steward::spank
