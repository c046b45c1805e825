// task_steward.so. Slurm notifies only task plugins when pam_slurm_adopt adds a process to a job,
// and does not tell them which job. So this plugin calls spank_steward.so, which is loaded in the
// same slurmstepd.
#include <dlfcn.h>

#include <stdexcept>

#include "entry/spank/hooks.h"

extern "C" {

// NOLINTBEGIN(readability-identifier-naming,modernize-avoid-c-arrays): Slurm looks these up
extern const char plugin_name[] = "Steward's resctrl groups for adopted processes";
extern const char plugin_type[] = "task/steward";
// NOLINTEND(readability-identifier-naming,modernize-avoid-c-arrays)

int task_p_add_pid(pid_t pid) {
  const bool is_adopted = steward::spank::guarded([&] {
    void* spank = dlopen("spank_steward.so", RTLD_LAZY | RTLD_NOLOAD);
    if (spank == nullptr) {
      slurm_error("steward: task/steward does nothing without spank_steward.so in plugstack.conf");
      return;
    }
    const auto adopt = reinterpret_cast<bool (*)(pid_t)>(dlsym(spank, "steward_adopt"));
    const bool is_confined = adopt != nullptr && adopt(pid);
    dlclose(spank);
    if (!is_confined) throw std::runtime_error("an adopted process could not be confined");
  });
  return is_adopted ? 0 : -1;
}

// Each Slurm release requires some of these symbols, with different arguments.
int task_p_slurmd_batch_request() { return 0; }
int task_p_slurmd_launch_request() { return 0; }
int task_p_slurmd_suspend_job() { return 0; }
int task_p_slurmd_resume_job() { return 0; }
int task_p_pre_setuid() { return 0; }
int task_p_pre_set_affinity() { return 0; }
int task_p_set_affinity() { return 0; }
int task_p_post_set_affinity() { return 0; }
int task_p_pre_launch_priv() { return 0; }
int task_p_pre_launch() { return 0; }
int task_p_post_term() { return 0; }
int task_p_post_step() { return 0; }
int task_p_update_mem_limit() { return 0; }

}  // extern "C"
