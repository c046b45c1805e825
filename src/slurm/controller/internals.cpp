#include "slurm/controller/internals.h"

#include <dlfcn.h>

#include "core/base/log.h"
#include "slurm/controller/missing_internals.h"

namespace steward::slurm {
namespace {

Internals look_up_all(const std::function<void*(const char*)>& address_of, Strings& problems) {
  const auto look_up = [&]<class Pointer>(Pointer& pointer, const char* name,
                                          std::string_view consequence) {
    pointer = reinterpret_cast<Pointer>(address_of(name));
    if (pointer == nullptr)
      problems.push_back(
          fmt::format("this slurmctld does not export {}, so {}", name, consequence));
    return pointer != nullptr;
  };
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

Strings missing_internals(const std::function<bool(const char* name)>& is_exported) {
  Strings problems;
  look_up_all([&](const char* name) { return is_exported(name) ? &problems : nullptr; }, problems);
  return problems;
}

const Internals& internals() {
  static const Internals kFound = [] {
    Strings problems;
    const Internals found =
        look_up_all([](const char* name) { return dlsym(RTLD_DEFAULT, name); }, problems);
    for (const std::string& problem : problems) log::error("{}", problem);
    return found;
  }();
  return kFound;
}

}  // namespace steward::slurm
