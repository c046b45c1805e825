#include "slurm/internals.h"

#include <dlfcn.h>

#include "base/log.h"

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
  look_up(found.last_part_update, "last_part_update", "partitions are fetched for every job");
  look_up(found.last_resv_update, "last_resv_update",
          "reservations are fetched for every job that needs them");
  look_up(found.validate_operator, "validate_operator",
          "only root and SlurmUser count as operators");
  look_up(found.copy_job_record_to_job_desc, "copy_job_record_to_job_desc",
          "users cannot change their jobs");

  constexpr std::string_view kNoJobs = "Lua that reads job_rec or slurm.jobs follows its on_error";
  found.can_read_jobs = found.conf != nullptr && look_up(found.job_list, "job_list", kNoJobs) &&
                        look_up(found.last_job_update, "last_job_update", kNoJobs) &&
                        look_up(found.find_job_record, "find_job_record", kNoJobs);
  found.asserts_locks = dlsym(RTLD_DEFAULT, "verify_lock") != nullptr;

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
