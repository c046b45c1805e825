#include "slurm/nodes.h"

#include <csignal>
#include <span>

#include "base/error.h"
#include "slurm/calls.h"
#include "slurm/installation.h"

namespace steward::slurm {
namespace {

void require(int result) {
  if (result != SLURM_SUCCESS) throw Error("{}", slurm_strerror(cause_of(result)));
}

void update(std::string name, uint32_t state, std::string reason) {
  start_client();
  update_node_msg_t change{};
  slurm_init_update_node_msg(&change);
  change.node_names = name.data();
  change.node_state = state;
  change.reason = reason.empty() ? nullptr : reason.data();
  require(slurm_update_node(&change));
}

class LoadedJob {
 public:
  LoadedJob(uint32_t job_id, uint16_t flags) {
    start_client();
    job_info_msg_t* loaded = nullptr;
    const int result =
        (slurm_load_job)(&loaded, job_reference(job_id), flags | SHOW_ALL | SHOW_LOCAL);
    if (result != SLURM_SUCCESS &&
        (result == ESLURM_INVALID_JOB_ID || errno == ESLURM_INVALID_JOB_ID))
      return;
    require(result);
    message_.reset(loaded);
  }

  /// All of an array or a heterogeneous job, and none of one that the controller has forgotten.
  std::span<job_info_t> parts() const {
    return message_ ? std::span(message_->job_array, message_->record_count)
                    : std::span<job_info_t>();
  }

 private:
  std::unique_ptr<job_info_msg_t, void (*)(job_info_msg_t*)> message_{nullptr,
                                                                      slurm_free_job_info_msg};
};

}  // namespace

NodeStatus load_node(const std::string& name) {
  start_client();
  node_info_msg_t* loaded = nullptr;
  require(slurm_load_node_single(&loaded, const_cast<char*>(name.c_str()), SHOW_ALL));
  const std::unique_ptr<node_info_msg_t, void (*)(node_info_msg_t*)> message(
      loaded, slurm_free_node_info_msg);
  if (!message || message->record_count == 0 || message->node_array->name == nullptr)
    throw Error("there is no node {}", printable(name));
  const uint32_t state = message->node_array->node_state;
  const auto has_any = [&](uint64_t flags) { return (state & flags) != 0; };
  return {
      .is_drained = has_any(NODE_STATE_DRAIN | NODE_STATE_FAIL),
      .is_down = (state & NODE_STATE_BASE) == NODE_STATE_DOWN,
      .is_absent =
          (state & NODE_STATE_BASE) == NODE_STATE_FUTURE ||
          has_any(NODE_STATE_REBOOT_ISSUED | NODE_STATE_POWERED_DOWN | NODE_STATE_POWERING_DOWN),
      .awaits_reboot =
          has_any(NODE_STATE_REBOOT_REQUESTED | NODE_STATE_POWER_DOWN | NODE_STATE_POWER_DRAIN),
      .is_misconfigured = has_any(NODE_STATE_INVALID_REG),
      .reason = to_text(message->node_array->reason),
  };
}

void drain_node(const std::string& name, const std::string& reason) {
  update(name, NODE_STATE_DRAIN, reason);
}

void resume_node(const std::string& name) { update(name, NODE_RESUME, ""); }

JobOutline load_job_outline(uint32_t job_id) {
  const LoadedJob loaded(job_id, 0);
  const std::span parts = loaded.parts();
  const auto is_awaited = [&](const job_info_t& part) {
    return part.het_job_id == job_id && job_id_of(part) != job_id &&
           part.state_reason == WAIT_PROLOG;
  };
  for (const job_info_t& job : parts) {
    if (job_id_of(job) != job_id) continue;
    const uint32_t state = job.job_state & JOB_STATE_BASE;
    const Number limit = to_number(job.time_limit);
    return {.is_running = state == JOB_RUNNING || state == JOB_SUSPENDED,
            .is_completing = (job.job_state & JOB_COMPLETING) != 0,
            .has_failed = state > JOB_CANCELLED,
            .awaits_components = std::ranges::any_of(parts, is_awaited),
            .restarts = job.restart_cnt,
            .nodes = to_text(job.nodes),
            .minutes = limit == kUnlimited ? std::nullopt : limit};
  }
  return {};
}

Allocation load_allocation(uint32_t job_id, const std::string& node) {
  const LoadedJob loaded(job_id, SHOW_DETAIL);
  for (const job_info_t& job : loaded.parts()) {
    if (job_id_of(job) != job_id) continue;
    const Strings nodes = expand_hosts(to_text(job.nodes));
    const auto place = static_cast<size_t>(std::ranges::find(nodes, node) - nodes.begin());
    return {.qos = to_text(job.qos),
            .is_exclusive = job.shared == JOB_SHARED_NONE,
            .gres = place < job.gres_detail_cnt ? to_text(job.gres_detail_str[place]) : ""};
  }
  throw Error("the controller knows no such job");
}

bool requeue_job(uint32_t job_id) {
  start_client();
  const int result = (slurm_requeue)(job_reference(job_id), 0);
  const int cause = cause_of(result);
  if (cause == ESLURM_DISABLED || cause == ESLURM_BATCH_ONLY) return false;
  if (cause != ESLURM_JOB_PENDING) require(result);
  return true;
}

void cancel_job(uint32_t job_id, std::string message) {
  start_client();
  (slurm_notify_job)(job_reference(job_id), message.data());
  const int result = (slurm_kill_job)(job_reference(job_id), SIGKILL, 0);
  if (cause_of(result) != ESLURM_ALREADY_DONE) require(result);
}

Strings expand_hosts(const std::string& list) {
  constexpr int kMost = 1'000'000;
  using HostList = std::remove_pointer_t<decltype(slurm_hostlist_create(""))>;
  const bool is_plain =
      printable(list) == list && std::ranges::count(list, '[') == std::ranges::count(list, ']');
  const std::unique_ptr<HostList, void (*)(HostList*)> hosts(
      is_plain ? slurm_hostlist_create(list.c_str()) : nullptr, slurm_hostlist_destroy);
  if (!hosts) throw Error("{} is no list of hosts, such as n[01-16],gpu3", excerpt(list));
  if (slurm_hostlist_count(hosts.get()) > kMost)
    throw Error("{} is over the limit of {} hosts", excerpt(list), kMost);
  Strings names;
  while (const std::unique_ptr<char, void (*)(void*)> name{slurm_hostlist_shift(hosts.get()),
                                                           std::free})
    names.emplace_back(name.get());
  return names;
}

}  // namespace steward::slurm
