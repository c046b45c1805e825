#pragma once

#include <cmath>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/model/job_record.h"
#include "core/model/money.h"
#include "slurm/api/api.h"
#include "slurm/api/free_answers.h"

/// The configuration that start_client() has read.
extern "C" slurm_conf_t slurm_conf;

// What every request to slurmctld or slurmdbd needs.
namespace steward::slurm {

inline constexpr uint16_t kShowAll = SHOW_ALL | SHOW_LOCAL;

inline std::string last_failure() { return errno == 0 ? "no answer" : slurm_strerror(errno); }

/// Some calls return the error, and some leave it in errno.
inline int cause_of(int result) { return result == SLURM_ERROR ? errno : result; }

template <class Message, class Load>
auto fetch(std::string_view what, const Load& load, void (*free_message)(Message*)) {
  Message* message = nullptr;
  if (load(&message) != SLURM_SUCCESS || message == nullptr)
    throw Error("cannot load the {}: {}", what, last_failure());
  return std::unique_ptr<Message, void (*)(Message*)>(message, free_message);
}

inline auto fetch_partitions() {
  return fetch(
      "partitions",
      [](partition_info_msg_t** out) { return slurm_load_partitions(0, out, kShowAll); },
      free_partitions);
}

/// Also fills in each node's partitions.
inline auto fetch_nodes(partition_info_msg_t& partitions, uint16_t flags = 0) {
  auto nodes = fetch(
      "nodes", [&](node_info_msg_t** out) { return slurm_load_node(0, out, kShowAll | flags); },
      free_nodes);
  slurm_populate_node_partitions(nodes.get(), &partitions);
  return nodes;
}

inline auto fetch_reservations() {
  return fetch(
      "reservations", [](reserve_info_msg_t** out) { return slurm_load_reservations(0, out); },
      free_reservations);
}

/// From the controller's copy of the users, associations and QOS.
inline auto fetch_accounting(std::string_view what, assoc_mgr_info_request_msg_t question) {
  return fetch(
      what, [&](assoc_mgr_info_msg_t** out) { return slurm_load_assoc_mgr_info(&question, out); },
      slurm_free_assoc_mgr_info_msg);
}

inline auto fetch_configuration() {
  return fetch(
      "configuration", [](slurm_conf_t** out) { return slurm_load_ctl_conf(0, out); }, free_conf);
}

inline auto fetch_statistics() {
  stats_info_request_msg_t request{.command_id = STAT_COMMAND_GET};
  return fetch(
      "controller's statistics",
      [&](stats_info_response_msg_t** out) { return slurm_get_statistics(out, &request); },
      slurm_free_stats_response_msg);
}

struct DestroyList {
  void operator()(SlurmList list) const { slurm_list_destroy(list); }
};
using OwnedList = std::unique_ptr<std::remove_pointer_t<SlurmList>, DestroyList>;

/// A list of strings for a request to Slurm.
class TextList {
 public:
  explicit TextList(Strings texts) : texts_(std::move(texts)), list_(slurm_list_create(nullptr)) {
    for (std::string& text : texts_) slurm_list_append(list_.get(), text.data());
  }
  SlurmList get() const { return list_.get(); }

 private:
  Strings texts_;
  OwnedList list_;
};

template <class Item>
std::vector<const Item*> items_as(SlurmList list) {
  std::vector<const Item*> items;
  for (const void* item : items_of(list)) items.push_back(static_cast<const Item*>(item));
  return items;
}

inline JobRecord::Phase phase_of(uint32_t state) {
  using enum JobRecord::Phase;
  if ((state & (JOB_COMPLETING | JOB_STAGE_OUT)) != 0) return ending;
  switch (state & JOB_STATE_BASE) {
    case JOB_PENDING: return waiting;
    case JOB_RUNNING: return running;
    case JOB_SUSPENDED: return suspended;
    default: return ended;
  }
}

inline void read_memory_request(uint64_t request, JobRecord& record) {
  const uint64_t memory = request & ~MEM_PER_CPU;
  if (request >= NO_VAL64 || memory == 0) return;
  (request == memory ? record.memory_per_node : record.memory_per_cpu) = memory;
}

inline Factor to_factor(double usage_factor) {
  if (usage_factor < 0 || usage_factor >= NO_VAL) return kNeutralFactor;
  return {std::llround(usage_factor * static_cast<double>(kNeutralFactor.units))};
}

}  // namespace steward::slurm
