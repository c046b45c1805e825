#pragma once

#include <array>
#include <ctime>

#include "slurm/api/api.h"

namespace steward::slurm {

/// All that we use of slurmctld beyond its public headers. Any may be null in a release that we
/// have not seen; the feature that needs it then fails safe.
struct Internals {
  /// assoc_mgr_lock_t: a level for associations, file, QOS, resources, TRES, users and wckeys, and
  /// room to spare for more.
  using AccountingLocks = std::array<int, 16>;
  /// slurmctld_lock_t: a level for configuration, jobs, nodes, partitions and federation, and room
  /// to spare for more.
  using ControllerLocks = std::array<int, 16>;

  const slurm_conf_t* conf;
  const time_t* control_time;  ///< When this controller took charge; 0 while it stands by.
  const int* backup_inx;       ///< 0 on the primary.
  const time_t* last_node_update;
  const time_t* last_part_update;
  const time_t* last_resv_update;
  bool (*validate_operator)(uid_t);
  job_desc_msg_t* (*copy_job_record_to_job_desc)(void* job_record);

  const SlurmList* job_list;
  const time_t* last_job_update;
  void* (*find_job_record)(uint32_t job_id);
  bool can_read_jobs;  ///< These three and `conf` are there.

  void (*lock_slurmctld)(ControllerLocks);
  void (*unlock_slurmctld)(ControllerLocks);
  uint32_t (*get_next_job_id)(bool test_only);
  /// These two also work for a job that is no array.
  bool (*test_job_array_finished)(uint32_t job_id);
  bool (*test_job_array_pending)(uint32_t job_id);
  int (*num_pending_job_array_tasks)(uint32_t array_id);
  bool can_count_jobs;  ///< All of this group is there, and jobs can be read.

  /// slurmctld writes its answers to clients with these, and libslurm reads them.
#if STEWARD_SLURM_FROM(24, 5)
  void* (*pack_all_part)(uint16_t flags, uid_t, uint16_t protocol);
  void* (*show_resv)(uid_t, uint16_t protocol);
  void* (*pack_spec_jobs)(SlurmList ids, uint16_t flags, uid_t, uint32_t owner, uint16_t protocol);
#else
  void (*pack_all_part)(char**, int*, uint16_t flags, uid_t, uint16_t protocol);
  void (*show_resv)(char**, int*, uid_t, uint16_t protocol);
  void (*pack_spec_jobs)(char**, int*, SlurmList ids, uint16_t flags, uid_t, uint32_t owner,
                         uint16_t protocol);
#endif
  void* (*create_buf)(char*, uint32_t);
  void (*free_buf)(void*);
  void (*slurm_msg_t_init)(void*);
  int (*unpack_msg)(void* message, void* buffer);
  const SlurmList* config_list;  ///< A record for each NodeName line.
  int64_t (*bit_size)(void*);
  int32_t (*bit_set_count_range)(void*, int32_t first, int32_t end);
  bool can_read_cluster;  ///< All of this group is there, with `conf` and the time stamps.

  void (*assoc_mgr_lock)(AccountingLocks*);
  void (*assoc_mgr_unlock)(AccountingLocks*);
  int (*assoc_mgr_fill_in_user)(void* db, slurmdb_user_rec_t*, int enforce, slurmdb_user_rec_t**,
                                bool locked);
  int (*assoc_mgr_fill_in_assoc)(void* db, slurmdb_assoc_rec_t*, int enforce, slurmdb_assoc_rec_t**,
                                 bool locked);
  int (*assoc_mgr_fill_in_qos)(void* db, slurmdb_qos_rec_t*, int enforce, slurmdb_qos_rec_t**,
                               bool locked);
  void (*assoc_mgr_get_default_qos_info)(slurmdb_assoc_rec_t*, slurmdb_qos_rec_t*);
  bool can_read_accounting;  ///< All of the assoc_mgr functions are there.
};

/// Looks up the symbols on the first call, and logs the consequence of each missing one.
const Internals& internals();

}  // namespace steward::slurm
