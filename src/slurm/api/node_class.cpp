#include "slurm/api/node_class.h"

#include "slurm/api/api.h"

namespace steward::slurm {
namespace {

/// An idle node that other jobs cannot use, because an exclusive job holds its switch.
#ifdef NODE_STATE_BLOCKED
constexpr uint64_t kBlocked = NODE_STATE_BLOCKED;
#else
constexpr uint64_t kBlocked = 0;
#endif

}  // namespace

NodeClass class_of_node(uint32_t state) {
  using enum NodeClass;
  const uint32_t base = state & NODE_STATE_BASE;
  const auto has_any = [&](uint64_t flags) { return (state & flags) != 0; };
  if (base == NODE_STATE_FUTURE) return future;
  // Slurm sets a node down for its reboot, and clears this flag if it does not come back.
  if (has_any(NODE_STATE_REBOOT_ISSUED)) return rebooting;
  if (base == NODE_STATE_DOWN || base == NODE_STATE_ERROR) return down;
  // A node that is switched off to save power is not expected to respond.
  const bool saves_power =
      has_any(NODE_STATE_POWERED_DOWN | NODE_STATE_POWERING_UP | NODE_STATE_POWERING_DOWN);
  if (!saves_power && (base == NODE_STATE_UNKNOWN || has_any(NODE_STATE_NO_RESPOND))) return down;

  const bool is_busy =
      base == NODE_STATE_ALLOCATED || base == NODE_STATE_MIXED || has_any(NODE_STATE_COMPLETING);
  if (has_any(NODE_STATE_FAIL)) return is_busy ? draining : down;
  if (has_any(NODE_STATE_DRAIN | NODE_STATE_INVALID_REG)) return is_busy ? draining : drained;
  if (has_any(NODE_STATE_MAINT)) return maintenance;
  if (has_any(NODE_STATE_POWERING_DOWN)) return rebooting;
  if (is_busy) return allocated;
  return has_any(NODE_STATE_RES | kBlocked) ? reserved : idle;
}

}  // namespace steward::slurm
