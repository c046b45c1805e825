#pragma once

#include <ctime>
#include <functional>

#include "core/base/error.h"
#include "core/base/time_source.h"
#include "node/gate/slurm_queries.h"
#include "node/scratch/directory.h"
#include "node/scratch/scratch_pattern.h"

namespace steward::node {

/// The user, not the node, is to blame that there can be no directory.
struct Obstacle : Error {
  using Error::Error;
};

/// The outside world, as the scratch logic sees it.
struct ScratchContext {
  const SlurmQueries& slurm = real_slurm();
  const TimeSource& time = system_time();
  /// A failed job's directory is kept only while this share of blocks and of inodes is free.
  uint64_t min_free_percent = 20;
};

/// The jobs' directories under one base, as one node sees them. Only what is written down in the
/// base's
/// `.steward` is ever removed. Other nodes may share the base, so each step is one atomic call, and
/// a crash between any two leaves something that a sweep can finish:
///
///     nodes/NODE/RECORD     a note: this node has a claim. "RUN KEEP-UNTIL WHY"
///     jobs/RECORD/RUN/NODE  the claim. Whoever makes RUN makes the directory; whoever removes RUN,
///                           the last to leave, removes the directory
///     jobs/RECORD/folder    a note: "RUN INODE PATH", or "RUN none"
///     jobs/RECORD/plan      a note: "PATH", from before the directory is made until it is noted
///     jobs/RECORD/leaving/  the directory, on its way to the trash
///     trash/NODE/           what is being removed
///
/// RECORD is the job's id and a hash of the path. RUN is its restart count and its uid.
class ScratchArea {
 public:
  ScratchArea(const std::string& base, std::string node, const ScratchContext& context = {});

  void create(const ScratchPattern& pattern, const Job& job);

  /// Gives up this node's claims for the job; or with `keep_until`, and if there is room to spare,
  /// leaves that to a later sweep.
  void release(uint32_t job_id, time_t keep_until);

  /// When a claim is to be given up: 0 for never, as its job is still here.
  using Expiry = std::function<time_t(uint32_t job_id, uint32_t restarts)>;
  /// Gives up the claims whose time has come, and returns their jobs.
  std::vector<uint32_t> sweep(const Expiry& expiry_of);

  /// Whether this node has no claim here, and nothing left to remove.
  bool is_empty() const;
  /// All that have ever used this base.
  Strings nodes() const;

  /// Whether the base has ever had a directory of ours.
  static bool is_in_use(const std::string& base);

 private:
  void make_directory(const Directory& record, const std::string& run,
                      const ScratchPattern& pattern, const Job& job);
  void give_up(const std::string& record_name, const std::string& run);
  /// Of a path from the base. Nullopt if it is gone.
  std::optional<Directory> parent_of(std::string_view path) const;
  void discard_directory(const Directory& record);
  void take_out_trash() const;
  bool has_room_to_spare() const;

  ScratchContext context_;
  Directory base_;
  std::string node_;
  Directory own_;
  Directory jobs_;
  Directory claims_;
  Directory trash_;
};

}  // namespace steward::node
