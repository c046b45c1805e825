#pragma once

#include <sys/types.h>

#include "core/config/last_good.h"

namespace steward::health {

/// The state that one run on this node leaves for the next, in a directory that is in memory. Write
/// errors are ignored, so that a node that cannot write there is still checked.
class NodeState {
 public:
  /// $STEWARD_STATE, or /run/steward.
  static std::string directory();

  /// A directory that outlasts a reboot, unless $STEWARD_STATE is set.
  static std::string persistent_directory();

  /// Only root can read the file, because it may be a copy of a file that holds a password.
  static void save(const std::string& path, std::string_view text);
  /// Empty if it cannot be read.
  static std::string load(const std::string& path);

  /// For state that should survive a reboot. If the directory is in /run, /var/lib/steward-node
  /// holds a copy, which is written only after a change and read only once after a boot.
  static void save_persistent(const std::string& name, std::string_view text);
  static std::string load_persistent(const std::string& name);

  /// A last good configuration, which also outlasts a reboot. It is written only if it has changed.
  static void save_last_good(const std::string& name, const ConfigFiles& files);
  static std::optional<ConfigFiles> load_last_good(const std::string& name);
  static bool is_last_good(const std::string& name, const ConfigFiles& files);

  /// Held until the result is closed. After 10 seconds the caller goes on without it.
  static Fd lock(const std::string& name);

  /// The stamp changes with each note, so a run can tell that another has drained the node.
  static void note_drain(const std::string& node);
  static FileStamp last_drain(const std::string& node);

  /// Whether our prolog has reported a failure, for which Slurm drains the node. slurmd may repeat
  /// that drain for some time after a resume, so the note is kept for an hour.
  static void note_prolog_error(const std::string& node);
  static void forget_old_prolog_error(const std::string& node);
  static bool has_prolog_error(const std::string& node);

  /// While any process keeps the result open, the checks know that space on the device is being
  /// freed.
  static Fd announce_removal(dev_t device);
  static bool is_removal_announced(dev_t device);
};

}  // namespace steward::health
