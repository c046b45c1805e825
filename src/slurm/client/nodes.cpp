#include "slurm/client/nodes.h"

#include <csignal>
#include <span>

#include "core/base/error.h"
#include "slurm/api/calls.h"
#include "slurm/api/installation.h"

/// Where libslurm keeps what slurm_init read.
extern "C" slurm_conf_t slurm_conf;

namespace steward::slurm {
namespace {

void require(int result) {
  if (result != SLURM_SUCCESS) throw Error("{}", slurm_strerror(cause_of(result)));
}

template <class Fill>
void update_node(std::string name, const Fill& fill) {
  start_client();
  update_node_msg_t change{};
  slurm_init_update_node_msg(&change);
  change.node_names = name.data();
  fill(change);
  require(slurm_update_node(&change));
}

template <class Fill>
void update_job(uint32_t job_id, const Fill& fill) {
  start_client();
  job_desc_msg_t change;
  slurm_init_job_desc_msg(&change);
#if STEWARD_SLURM_FROM(25, 11)
  change.step_id.job_id = job_id;
#else
  change.job_id = job_id;
#endif
  fill(change);
  require(slurm_update_job(&change));
}

NodeStatus status_of(const node_info_t& node) {
  const uint32_t base = node.node_state & NODE_STATE_BASE;
  const auto has_any = [&](uint64_t flags) { return (node.node_state & flags) != 0; };
  return {
      .is_drained = has_any(NODE_STATE_DRAIN | NODE_STATE_FAIL),
      .is_down = base == NODE_STATE_DOWN,
      .is_absent =
          base == NODE_STATE_FUTURE ||
          has_any(NODE_STATE_REBOOT_ISSUED | NODE_STATE_POWERED_DOWN | NODE_STATE_POWERING_DOWN),
      .is_unreachable = has_any(NODE_STATE_POWERED_DOWN) ||
                        (base == NODE_STATE_DOWN && has_any(NODE_STATE_NO_RESPOND)),
      .awaits_reboot =
          has_any(NODE_STATE_REBOOT_REQUESTED | NODE_STATE_POWER_DOWN | NODE_STATE_POWER_DRAIN),
      .is_misconfigured = has_any(NODE_STATE_INVALID_REG),
      .reason = to_text(node.reason),
      .comment = to_text(node.comment),
      .name = to_text(node.name),
      .host = to_text(node.node_hostname),
  };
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
  return status_of(*message->node_array);
}

std::vector<NodeStatus> load_nodes() {
  start_client();
  const auto message = fetch(
      "nodes", [](node_info_msg_t** out) { return slurm_load_node(0, out, kShowAll); },
      slurm_free_node_info_msg);
  std::vector<NodeStatus> nodes;
  for (const node_info_t& node : std::span(message->node_array, message->record_count)) {
    if (node.name != nullptr) nodes.push_back(status_of(node));
  }
  return nodes;
}

void drain_node(const std::string& name, const std::string& reason) {
  std::string text = reason;
  update_node(name, [&](update_node_msg_t& change) {
    change.node_state = NODE_STATE_DRAIN;
    change.reason = text.data();
  });
}

void resume_node(const std::string& name) {
  update_node(name, [](update_node_msg_t& change) { change.node_state = NODE_RESUME; });
}

void set_node_comment(const std::string& name, std::string comment) {
  update_node(name, [&](update_node_msg_t& change) { change.comment = comment.data(); });
}

bool defers_batch_scripts() {
  start_client();
  return (slurm_conf.prolog_flags & PROLOG_FLAG_DEFER_BATCH) != 0;
}

bool can_set_health_check_timeout() { return built_for().is_at_least(26, 5); }

std::chrono::seconds health_check_timeout() {
#if STEWARD_SLURM_FROM(26, 5)
  start_client();
  return std::chrono::seconds(slurm_conf.health_check_timeout);
#else
  return std::chrono::seconds(60);
#endif
}

JobOutline load_job_outline(uint32_t job_id) {
  const LoadedJob loaded(job_id, 0);
  const std::span parts = loaded.parts();
  const auto is_awaited = [&](const job_info_t& part) {
    return part.het_job_id == job_id && job_id_of(part) != job_id &&
           part.state_reason == WAIT_PROLOG;
  };
  std::vector<uint32_t> without_requeue;
  for (const job_info_t& part : parts) {
    if (part.requeue == 0 && (job_id_of(part) == job_id || part.het_job_id == job_id))
      without_requeue.push_back(job_id_of(part));
  }
  for (const job_info_t& job : parts) {
    if (job_id_of(job) != job_id) continue;
    const uint32_t state = job.job_state & JOB_STATE_BASE;
    const Number limit = to_number(job.time_limit);
    return {.is_known = true,
            .is_running = state == JOB_RUNNING || state == JOB_SUSPENDED,
            .is_completing = (job.job_state & JOB_COMPLETING) != 0,
            .has_failed = state > JOB_CANCELLED,
            .awaits_components = std::ranges::any_of(parts, is_awaited),
            .awaits_prolog = job.state_reason == WAIT_PROLOG,
            .is_batch = job.batch_flag != 0,
            .restarts = job.restart_cnt,
            .start = job.start_time,
            .admin_comment = to_text(job.admin_comment),
            .parts_without_requeue = without_requeue,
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

void requeue_if_running(uint32_t job_id) {
  start_client();
  require((slurm_requeue)(job_reference(job_id), JOB_RUNNING));
}

void allow_requeue(uint32_t job_id, bool is_allowed) {
  update_job(job_id, [&](job_desc_msg_t& change) { change.requeue = is_allowed ? 1 : 0; });
}

void set_admin_comment(uint32_t job_id, std::string comment) {
  update_job(job_id, [&](job_desc_msg_t& change) { change.admin_comment = comment.data(); });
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
