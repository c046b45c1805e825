#pragma once

#include "core/base/calendar.h"
#include "core/base/text.h"

// What a node tells the rest of the cluster about its health checks. The notes are kept in Slurm's
// comment fields, after any text of the site's own, so that they need no daemon of ours.
namespace steward {

/// In a node's Comment, while lines of its nhc.conf need an administrator's attention:
/// `[Steward: 1 invalid, 0 on trial: nhc.conf:3: there is no check check_fs_fre]`.
struct NodeNotice {
  uint64_t invalid_lines = 0;
  uint64_t trial_lines = 0;        ///< New lines that fail, and have never passed on this node.
  bool is_about_to_drain = false;  ///< The node claims a drain within health.trial_limit.
  std::string first_problem;

  /// Empty if the comment has none.
  static NodeNotice read(std::string_view comment);
  /// The comment with this notice in place of any earlier one. An empty notice only removes that.
  std::string written_into(std::string_view comment) const;

  bool is_empty() const { return invalid_lines == 0 && trial_lines == 0; }
};

/// In a job's AdminComment, after a node has refused to run it:
/// `[Steward: run 1798588800 never started on n1: check_fs_free: /tmp has 1G free]`.
struct RefusalNote {
  UnixTime run_start = 0;  ///< The StartTime of that run. Later runs keep the note.
  /// False where Slurm may have started the script on another node before this one was checked.
  bool never_started = true;
  std::string node;
  std::string cause;

  static std::optional<RefusalNote> read(std::string_view admin_comment);
  std::string written_into(std::string_view admin_comment) const;
};

}  // namespace steward
