// The entry points of spank_steward.so. Every sbatch and srun loads this plugin, so it links none
// of our libraries. The program steward-node does the work, so that a crash cannot harm Slurm.
#include <sys/wait.h>

#include "entry/spank/helper.h"
#include "node/gate/protocol.h"

namespace steward::spank {
namespace {

/// Returns the helper's exit status, or 1 if the helper did not exit normally.
int run_helper(const char* stage, Arguments arguments) noexcept {
  int status = W_EXITCODE(1, 0);
  guarded([&] {
    std::vector<std::string> words{stage};
    words.insert(words.end(), arguments.begin(), arguments.end());
    status = run_beside("steward-node", std::move(words));
  });
  if (WIFSIGNALED(status))
    slurm_error("steward: the %s was ended by signal %d", stage, WTERMSIG(status));
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

/// A failure of the helper itself stops a job only if the job would otherwise run unconfined.
bool job_may_start(Arguments arguments) noexcept {
  const int status = run_helper("prolog", arguments);
  return status == 0 || (status != node::kDoNotStart && !confines_jobs(arguments));
}

}  // namespace
}  // namespace steward::spank

extern "C" {

// NOLINTBEGIN(readability-identifier-naming,modernize-avoid-c-arrays): Slurm looks these up
extern const char plugin_name[] = "steward";
extern const char plugin_type[] = "spank";
extern const unsigned plugin_version = SLURM_VERSION_NUMBER;
extern const unsigned spank_plugin_version = 1;
// NOLINTEND(readability-identifier-naming,modernize-avoid-c-arrays)

int slurm_spank_init(spank_t spank, int count, char** arguments) {
  const steward::spank::Arguments given(arguments, static_cast<size_t>(count));
  // An error here would end slurmd.
  if (spank_context() == S_CTX_SLURMD) steward::spank::run_helper("start", given);
  return spank_context() != S_CTX_REMOTE || steward::spank::confine_step(spank, given) ? 0 : -1;
}

int slurm_spank_job_prolog(spank_t /*spank*/, int count, char** arguments) {
  return steward::spank::job_may_start({arguments, static_cast<size_t>(count)}) ? 0 : -1;
}

// If this failed, Slurm would drain the node with a reason of its own.
int slurm_spank_job_epilog(spank_t /*spank*/, int count, char** arguments) {
  steward::spank::run_helper("epilog", {arguments, static_cast<size_t>(count)});
  return 0;
}

int slurm_spank_task_init(spank_t spank, int count, char** arguments) {
  const steward::spank::Arguments given(arguments, static_cast<size_t>(count));
  steward::spank::end_task_if_refused(spank, given);
  steward::spank::end_task_unless_confined();
  steward::spank::set_task_environment(spank, given);
  return 0;
}

int slurm_spank_task_post_fork(spank_t spank, int count, char** arguments) {
  steward::spank::on_task_start(spank, {arguments, static_cast<size_t>(count)});
  return 0;
}

int slurm_spank_task_exit(spank_t spank, int count, char** arguments) {
  steward::spank::on_task_end(spank, {arguments, static_cast<size_t>(count)});
  return 0;
}

// For task_steward.so.
bool steward_adopt(pid_t pid) { return steward::spank::adopt(pid); }

}  // extern "C"
