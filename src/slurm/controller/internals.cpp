#include "slurm/controller/internals.h"

#include <dlfcn.h>

#include "core/base/log.h"

namespace steward::slurm {
namespace {

template <class Pointer>
bool look_up(Pointer& pointer, const char* name, std::string_view consequence) {
  pointer = reinterpret_cast<Pointer>(dlsym(RTLD_DEFAULT, name));
  if (pointer == nullptr) log::error("this slurmctld does not export {}, so {}", name, consequence);
  return pointer != nullptr;
}

Internals look_up_all() {
  Internals found{};
  look_up(found.conf, "slurm_conf", "the last good policy cannot be kept over a restart");
  constexpr std::string_view kNoRole = "it counts as in charge even while it stands by";
  if (look_up(found.backup_inx, "backup_inx", kNoRole))
    look_up(found.control_time, "control_time", kNoRole);
  constexpr std::string_view kNoCluster = "only root's jobs pass a policy that enforces anything";
  found.can_read_cluster = found.conf != nullptr &&
                           look_up(found.last_node_update, "last_node_update", kNoCluster) &&
                           look_up(found.last_part_update, "last_part_update", kNoCluster) &&
                           look_up(found.last_resv_update, "last_resv_update", kNoCluster) &&
                           look_up(found.pack_all_part, "pack_all_part", kNoCluster) &&
                           look_up(found.show_resv, "show_resv", kNoCluster) &&
                           look_up(found.pack_spec_jobs, "pack_spec_jobs", kNoCluster) &&
                           look_up(found.create_buf, "create_buf", kNoCluster) &&
                           look_up(found.free_buf, "free_buf", kNoCluster) &&
                           look_up(found.slurm_msg_t_init, "slurm_msg_t_init", kNoCluster) &&
                           look_up(found.unpack_msg, "unpack_msg", kNoCluster) &&
                           look_up(found.config_list, "config_list", kNoCluster) &&
                           look_up(found.bit_size, "bit_size", kNoCluster) &&
                           look_up(found.bit_set_count_range, "bit_set_count_range", kNoCluster);
  look_up(found.validate_operator, "validate_operator",
          "only root and SlurmUser count as operators");
  look_up(found.copy_job_record_to_job_desc, "copy_job_record_to_job_desc",
          "users cannot change their jobs");

  constexpr std::string_view kNoJobs = "Lua that reads job_rec or slurm.jobs follows its on_error";
  found.can_read_jobs = found.conf != nullptr && look_up(found.job_list, "job_list", kNoJobs) &&
                        look_up(found.last_job_update, "last_job_update", kNoJobs) &&
                        look_up(found.find_job_record, "find_job_record", kNoJobs);

  constexpr std::string_view kNoCounts = "limit_user follows its on_error";
  found.can_count_jobs =
      found.can_read_jobs && found.control_time != nullptr &&
      look_up(found.lock_slurmctld, "lock_slurmctld", kNoCounts) &&
      look_up(found.unlock_slurmctld, "unlock_slurmctld", kNoCounts) &&
      look_up(found.get_next_job_id, "get_next_job_id", kNoCounts) &&
      look_up(found.test_job_array_finished, "test_job_array_finished", kNoCounts) &&
      look_up(found.test_job_array_pending, "test_job_array_pending", kNoCounts) &&
      look_up(found.num_pending_job_array_tasks, "num_pending_job_array_tasks", kNoCounts);

  constexpr std::string_view kNoDefaults =
      "rules that need a default account or QOS follow their on_error";
  found.can_read_accounting =
      look_up(found.assoc_mgr_lock, "assoc_mgr_lock", kNoDefaults) &&
      look_up(found.assoc_mgr_unlock, "assoc_mgr_unlock", kNoDefaults) &&
      look_up(found.assoc_mgr_fill_in_user, "assoc_mgr_fill_in_user", kNoDefaults) &&
      look_up(found.assoc_mgr_fill_in_assoc, "assoc_mgr_fill_in_assoc", kNoDefaults) &&
      look_up(found.assoc_mgr_fill_in_qos, "assoc_mgr_fill_in_qos", kNoDefaults) &&
      look_up(found.assoc_mgr_get_default_qos_info, "assoc_mgr_get_default_qos_info", kNoDefaults);
  return found;
}

}  // namespace

const Internals& internals() {
  static const Internals kFound = look_up_all();
  return kFound;
}

}  // namespace steward::slurm
