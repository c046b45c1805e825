#pragma once

// Slurm's public headers, and what differs between its releases.

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurmdb.h>

#include <memory>
#include <string>
#include <vector>

#include "core/model/job_spec.h"

// libslurm exports these for plugins, but only its private headers declare them.
extern "C" {
char* slurm_xstrdup(const char* text);
void slurm_xfree(void** pointer);
void* slurm_xrecalloc(void** pointer, size_t count, size_t size, bool clear, bool may_fail,
                      const char* file, int line, const char* function);
void slurm_free_job_desc_msg(job_desc_msg_t* job);
char* slurm_job_state_string(uint32_t state);
void slurm_free_stats_response_msg(stats_info_response_msg_t* message);
int32_t slurm_bit_set_count(void* bitmap);
char* slurm_bit_fmt_full(void* bitmap);
char* slurm_node_state_string(uint32_t state);
// A release has one of these two.
[[gnu::weak]] const char* slurm_job_reason_string(uint32_t reason);
[[gnu::weak]] const char* slurm_job_state_reason_string(uint32_t reason);
}

#define STEWARD_SLURM_FROM(year, month) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(year, month, 0))

/// Before 23.02 job_modify has no way to tell the user anything.
#define STEWARD_UPDATES_CARRY_MESSAGES STEWARD_SLURM_FROM(23, 2)

namespace steward::slurm {

// Their names differ between releases.
using SlurmList = decltype(slurmdb_assoc_rec_t::qos_list);
using ListCursor = std::remove_pointer_t<decltype(slurm_list_iterator_create(nullptr))>;

#if STEWARD_SLURM_FROM(25, 11)
using FiniResult = void;
inline uint32_t job_id_of(const job_desc_msg_t& job) { return job.step_id.job_id; }
#else
using FiniResult = int;
inline uint32_t job_id_of(const job_desc_msg_t& job) { return job.job_id; }
#endif

#if STEWARD_SLURM_FROM(26, 5)
inline void free_conf(slurm_conf_t* conf) { slurm_free_conf(conf); }
inline uint32_t job_id_of(const job_info_t& job) { return job.step_id.job_id; }
/// How libslurm's calls name a job.
inline slurm_step_id_t job_reference(uint32_t job_id) {
  return {.job_id = job_id, .step_het_comp = NO_VAL, .step_id = NO_VAL};
}
#else
inline void free_conf(slurm_conf_t* conf) { slurm_free_ctl_conf(conf); }
inline uint32_t job_id_of(const job_info_t& job) { return job.job_id; }
inline uint32_t job_reference(uint32_t job_id) { return job_id; }
#endif

/// `--nodes=2,4,8`, from 23.02 on.
inline bool has_node_count_list([[maybe_unused]] const job_desc_msg_t& job) {
#if STEWARD_SLURM_FROM(23, 2)
  return job.job_size_str != nullptr;
#else
  return false;
#endif
}

/// 26.05 stores the task count as the maximum node count if the job did not set one.
inline bool has_implied_max_nodes([[maybe_unused]] const job_desc_msg_t& job) {
#ifdef JOB_IMPLICIT_MAX_NODES
  return (job.bitflags & JOB_IMPLICIT_MAX_NODES) != 0;
#else
  return false;
#endif
}

#ifdef PRIORITY_FLAGS_MAX_TRES_GRES
inline constexpr uint64_t kMaxTresGres = PRIORITY_FLAGS_MAX_TRES_GRES;
#else
inline constexpr uint64_t kMaxTresGres = 0;
#endif

#ifdef CR_CORE
inline constexpr unsigned kSelectCore = CR_CORE;
inline constexpr unsigned kSelectSocket = CR_SOCKET;
inline constexpr unsigned kSelectMemory = CR_MEMORY;
inline constexpr unsigned kSelectOneTaskPerCore = CR_ONE_TASK_PER_CORE;
#else
inline constexpr unsigned kSelectCore = SELECT_CORE;
inline constexpr unsigned kSelectSocket = SELECT_SOCKET;
inline constexpr unsigned kSelectMemory = SELECT_MEMORY;
inline constexpr unsigned kSelectOneTaskPerCore = SELECT_ONE_TASK_PER_CORE;
#endif

/// Includes deleted QOS.
inline slurmdb_qos_cond_t all_qos_condition() {
#ifdef QOS_COND_FLAG_WITH_DELETED
  return {.flags = QOS_COND_FLAG_WITH_DELETED};
#else
  return {.with_deleted = 1};
#endif
}

/// The prefix of a generic resource in a TRES list, and the part of it that Slurm searches for.
#if STEWARD_SLURM_FROM(23, 11)
inline constexpr std::string_view kGresPrefix = "gres/";
inline constexpr std::string_view kGresMark = "gres";
#else
inline constexpr std::string_view kGresPrefix = "gres:";
inline constexpr std::string_view kGresMark = "gres:";
#endif

inline std::string to_text(const char* text) { return text == nullptr ? "" : text; }

inline std::string reason_text(uint32_t reason) {
  const auto name_of =
      slurm_job_reason_string != nullptr ? slurm_job_reason_string : slurm_job_state_reason_string;
  return name_of == nullptr ? "" : to_text(name_of(reason));
}

/// Empty before 23.02.
template <class Job>
std::string failed_node_of([[maybe_unused]] const Job& job) {
  if constexpr (requires { job.failed_node; }) return to_text(job.failed_node);
  return "";
}

struct NodeAllocation {
  uint16_t cpus = 0;
  uint64_t memory = 0;
};

inline NodeAllocation allocation_of(const node_info_t& node) {
#if STEWARD_SLURM_FROM(25, 5)
  return {node.alloc_cpus, node.alloc_memory};
#else
  NodeAllocation found;
  slurm_get_select_nodeinfo(node.select_nodeinfo, SELECT_NODEDATA_SUBCNT, NODE_STATE_ALLOCATED,
                            &found.cpus);
  slurm_get_select_nodeinfo(node.select_nodeinfo, SELECT_NODEDATA_MEM_ALLOC, NODE_STATE_ALLOCATED,
                            &found.memory);
  return found;
#endif
}

/// A job's CPUs on each of its nodes. Slurm removed the public call, so this reads the first fields
/// of a private structure. Empty on a release whose layout has not been checked.
inline std::vector<uint32_t> cpus_as_allocated([[maybe_unused]] const job_info_t& job) {
  std::vector<uint32_t> cpus;
#if !STEWARD_SLURM_FROM(26, 6)
  struct Head {
    const void* cores;
    const void* cores_used;
    uint32_t run_count;
    const uint16_t* cpus;
    const uint32_t* run_lengths;
  };
  const auto* head = reinterpret_cast<const Head*>(job.job_resrcs);
  for (uint32_t run = 0; head != nullptr && head->cpus != nullptr && run < head->run_count; ++run)
    cpus.insert(cpus.end(), head->run_lengths[run], head->cpus[run]);
#endif
  return cpus;
}

/// In a field of any width, Slurm's INFINITE is the largest value and NO_VAL the one below.
template <class Unsigned>
Number to_number(Unsigned value) {
  constexpr Unsigned kInfinite = std::numeric_limits<Unsigned>::max();
  if (value == kInfinite - 1) return std::nullopt;
  return value == kInfinite ? kUnlimited : value;
}

template <class Pointee>
void release(Pointee*& pointer) {
  slurm_xfree(reinterpret_cast<void**>(&pointer));
}

/// The items of one of Slurm's lists, which may be null.
inline std::vector<void*> items_of(SlurmList list) {
  std::vector<void*> items;
  if (list == nullptr) return items;
  const std::unique_ptr<ListCursor, void (*)(ListCursor*)> cursor(slurm_list_iterator_create(list),
                                                                  slurm_list_iterator_destroy);
  while (void* item = slurm_list_next(cursor.get())) items.push_back(item);
  return items;
}

/// Replaces text that Slurm owns.
inline void assign(char*& field, const char* text) {
  release(field);
  field = slurm_xstrdup(text);
}

}  // namespace steward::slurm
