#pragma once

#include <array>

#include "core/base/calendar.h"
#include "core/base/text.h"
#include "core/model/job_spec.h"

namespace steward {

/// Every node is in exactly one class, and every output uses this class.
enum class NodeClass : uint8_t {
  allocated,
  idle,
  reserved,  ///< Idle, and kept for certain jobs.
  draining,
  drained,
  maintenance,
  rebooting,  ///< Or powering down.
  down,
  future,  ///< Defined in slurm.conf, but not yet part of the cluster.
};
/// Without `future`, which is counted nowhere.
inline constexpr std::array<std::string_view, 8> kNodeClassNames{
    "allocated", "idle", "reserved", "draining", "drained", "maintenance", "rebooting", "down"};

/// A node as the controller has it now. Sizes are MiB.
struct NodeRecord {
  std::string name;
  std::string host;
  std::string address;  ///< NodeAddr, which may be a name.
  Strings partitions;
  std::string features;
  std::string gres;
  std::string gres_used;
  std::string architecture;
  std::string system;

  std::string state;  ///< Slurm's word in lower case, with no suffix.
  std::string reason;
  UnixTime reason_time = 0;
  uint32_t reason_uid = 0;
  UnixTime boot_time = 0;  ///< 0 if unknown. It varies by a second or two while the node stays up.
  std::string comment;
  NodeClass kind = NodeClass::idle;
  // Slurm's own flags. To count or show nodes, use `kind`.
  bool is_down = false;
  bool is_drained = false;       ///< Or draining, or failing.
  bool is_only_failing = false;  ///< It has the flag FAIL, and not DRAIN.
  bool is_reserved = false;
  bool is_unknown = false;      ///< The node has not registered since slurmctld started.
  bool is_absent = false;       ///< Rebooting, powering or powered down, or not yet in the cluster.
  bool is_unreachable = false;  ///< Down because slurmd does not respond, or powered down.
  bool is_silent = false;       ///< slurmd does not respond.
  bool is_busy = false;         ///< A job runs, is ending, or holds memory while it is suspended.
  bool awaits_reboot = false;   ///< A reboot or a power-down has been requested.
  bool is_misconfigured = false;  ///< Registered with fewer resources than slurm.conf says.

  uint64_t boards = 0;
  uint64_t sockets = 0;
  uint64_t cores_per_socket = 0;
  uint64_t threads_per_core = 0;
  uint64_t cpus = 0;
  uint64_t usable_cpus = 0;  ///< Excludes CPUs that are reserved for the system.
  uint64_t allocated_cpus = 0;
  uint64_t memory = 0;
  uint64_t usable_memory = 0;
  uint64_t allocated_memory = 0;
  uint64_t temporary_disk = 0;
  std::optional<double> load;

  /// Whether Slurm may start jobs on the node.
  bool is_in_service() const { return kind <= NodeClass::reserved; }
  bool is_out() const { return is_drained || is_down; }
  /// More than 1 where Slurm's CPUs are hardware threads.
  uint64_t cpus_per_core() const {
    const uint64_t cores = sockets * cores_per_socket;
    return cores == 0 ? 1 : std::max<uint64_t>(cpus / cores, 1);
  }
};

/// A time in which a node was drained or down, for one reason.
struct NodeOutage {
  std::string node;
  UnixTime began = 0;
  UnixTime ended = 0;  ///< 0 while it lasts.
  bool is_down = false;
  std::string reason;
  uint32_t reason_uid = 0;
};

struct PartitionRecord {
  std::string name;
  bool is_default = false;
  bool accepts_jobs = false;
  bool starts_jobs = false;
  uint64_t node_count = 0;
  uint64_t most_minutes = kUnlimited;
  uint64_t most_nodes = kUnlimited;
};

struct Inventory {
  UnixTime time = 0;
  std::vector<PartitionRecord> partitions;
  std::vector<NodeRecord> nodes;
};

}  // namespace steward
