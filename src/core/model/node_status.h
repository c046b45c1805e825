#pragma once

#include <string>

namespace steward {

/// What of a node's state in Slurm bears on taking it out of service and putting it back.
struct NodeStatus {
  bool is_drained = false;  ///< Or draining, or failing.
  bool is_down = false;
  bool is_absent = false;       ///< Rebooting, powering or powered down, or not yet in the cluster.
  bool is_unreachable = false;  ///< slurmd does not respond, or the node is powered down.
  bool awaits_reboot = false;
  bool is_misconfigured = false;  ///< It has registered with less than slurm.conf says.
  std::string reason;
  std::string comment;
  std::string name;
  std::string host;
};

}  // namespace steward
