// Tells steward-agent about a step. Slurm removes a job's cgroups when its last step ends, so the
// agent must read the totals before that.
#include <fcntl.h>

#include <atomic>

#include "entry/spank/hooks.h"
#include "node/usage/protocol.h"

namespace steward::spank {
namespace {

// A slurmstepd serves one step.
std::atomic<uint32_t> tasks_started;
std::atomic<uint32_t> tasks_ended;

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
    usage::ask_for_sample(state_directory(arguments), step.node, step.job, step.name());
  });
}

}  // namespace steward::spank
