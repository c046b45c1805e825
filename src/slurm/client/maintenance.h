#pragma once

#include "core/base/calendar.h"
#include "core/base/text.h"

// What the repair of a node needs from Slurm. Each function throws if it fails. Some run scontrol
// or sbatch: libslurm has no public call for a reboot, and only sbatch can read #SBATCH lines.
namespace steward::slurm {

bool has_reboot_program();
/// Those that Slurm's power saving switches off when they are idle, even if they are drained.
Strings nodes_powered_down_while_drained();
/// Slurm waits until the node is idle. A node that is drained stays drained, which it would not
/// with ASAP or nextstate.
void reboot_node(const std::string& node, const std::string& reason);

struct ReservedNodes {
  std::string name;
  std::string nodes;
  UnixTime start = 0;
  UnixTime end = 0;
  bool is_for_maintenance = false;
};
std::vector<ReservedNodes> list_reservations();
/// Until the reservation is removed, only root and `user` can start jobs on the node.
void reserve_node(const std::string& name, const std::string& node, const std::string& user);
void remove_reservation(const std::string& name);

/// Of two options of one kind, the later wins.
void submit_script(const std::string& script, const Strings& options);

}  // namespace steward::slurm
