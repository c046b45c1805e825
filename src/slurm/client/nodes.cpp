#include "slurm/client/nodes.h"

#include "core/base/error.h"
#include "slurm/api/calls.h"
#include "slurm/api/installation.h"

namespace steward::slurm {
namespace {

template <class Fill>
void update_node(std::string name, const Fill& fill) {
  start_client();
  update_node_msg_t change{};
  slurm_init_update_node_msg(&change);
  change.node_names = name.data();
  fill(change);
  if (const int result = slurm_update_node(&change); result != SLURM_SUCCESS)
    throw Error("{}", slurm_strerror(cause_of(result)));
}

void set_state(const std::string& name, uint32_t state, std::string reason) {
  update_node(name, [&](update_node_msg_t& change) {
    change.node_state = state;
    change.reason = reason.data();
  });
}

}  // namespace

void drain_node(const std::string& name, const std::string& reason) {
  set_state(name, NODE_STATE_DRAIN, reason);
}

void set_node_failing(const std::string& name, const std::string& reason) {
  set_state(name, NODE_STATE_FAIL, reason);
}

void resume_node(const std::string& name) {
  // Where Slurm keeps the reason, it also keeps it when it drains the node itself. The node must
  // not look as if Steward had drained it then.
  std::string reason = "Resumed after its checks passed";
  update_node(name, [&](update_node_msg_t& change) {
    change.node_state = NODE_RESUME;
    if (!has_accounting()) change.reason = reason.data();
  });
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

}  // namespace steward::slurm
