#pragma once

#include <ctime>
#include <functional>

#include "core/base/error.h"
#include "core/base/time_source.h"
#include "node/gate/slurm_queries.h"
#include "node/scratch/directory.h"
#include "node/scratch/scratch_pattern.h"

namespace steward::node {

/// The directory cannot be created because of something that the user did. The node is not faulty.
struct UserCausedError : Error {
  using Error::Error;
};

/// The outside world, as the scratch logic sees it.
struct ScratchContext {
  const SlurmQueries& slurm = real_slurm();
  const TimeSource& time = system_time();
  /// A failed job's directory is kept only while this share of blocks and of inodes is free.
  uint64_t min_free_percent = 20;
};

/// The jobs' directories under one base, as one node sees them. Only directories that are recorded
/// in the base's `.steward` are ever removed. Other nodes may share the base, so each step is one
/// atomic call, and a sweep can finish the work after a crash between any two steps:
///
///     nodes/NODE/RECORD     a note: this node has a claim. "RUN KEEP-UNTIL WHY"
///     jobs/RECORD/RUN/NODE  the claim. The node that creates RUN creates the directory; the last
///                           node to leave removes RUN and the directory
///     jobs/RECORD/folder    a note: "RUN INODE PATH", or "RUN none"
///     jobs/RECORD/plan      a note: "PATH", while the directory is being created
///     jobs/RECORD/leaving/  the directory, on its way to the trash
///     trash/NODE/           what is being removed
///
/// RECORD is the job's id and a hash of the path. RUN is its restart count and its uid.
class ScratchArea {
 public:
  ScratchArea(const std::string& base, std::string node, const ScratchContext& context = {});

  void create(const ScratchPattern& pattern, const Job& job);

  /// Releases this node's claims for the job. With `keep_until`, and enough free space, that is
  /// left to a later sweep.
  void release(uint32_t job_id, time_t keep_until);

  /// The time at which a claim is to be released, or 0 while its job is still on the node.
  using Expiry = std::function<time_t(uint32_t job_id, uint32_t restarts)>;
  /// Releases the claims that have expired, and returns their jobs.
  std::vector<uint32_t> sweep(const Expiry& expiry_of);

  /// Whether this node has no claim here, and nothing left to remove.
  bool is_empty() const;
  /// Every node that has ever used this base.
  Strings nodes() const;

  /// Whether Steward has ever used the base.
  static bool is_in_use(const std::string& base);

 private:
  void make_directory(const Directory& record, const std::string& run,
                      const ScratchPattern& pattern, const Job& job);
  void release_claim(const std::string& record_name, const std::string& run);
  /// `path` is relative to the base. Nullopt if the parent no longer exists.
  std::optional<Directory> parent_of(std::string_view path) const;
  void discard_directory(const Directory& record);
  void empty_trash() const;
  bool has_enough_free_space() const;

  ScratchContext context_;
  Directory base_;
  std::string node_;
  Directory own_;
  Directory jobs_;
  Directory claims_;
  Directory trash_;
};

}  // namespace steward::node
