#pragma once

#include <mutex>
#include <set>
#include <unordered_map>

#include "core/base/duration.h"
#include "policy/engine/scope.h"
#include "slurm/controller/job_table.h"

namespace steward::policy {

/// An index of the jobs that `limit_user` rules count, by owner.
///
/// Slurm tells a plugin of no job's start or end. So the index has every job that matches until
/// Slurm purges it, and asks for the states of one user's jobs when their total is needed. It
/// learns of new jobs from their ids, which Slurm gives out in order.
///
/// Except for has_work(), call every function with Slurm's locks and mutex() held, in that order.
class UserJobs {
 public:
  using Scopes = std::vector<std::shared_ptr<const Scope>>;

  UserJobs(const Scopes& scopes, slurm::JobTable& table);

  /// Whether a policy with these scopes can keep using this index.
  bool counts_the_same(const Scopes& scopes) const;

  /// Hold it from totals() until admit(), so that two requests cannot both take the last place.
  std::mutex& mutex() { return mutex_; }

  /// See UserTotals::ask. `left_out` is the id of the job that is being updated, or 0.
  JobTotals totals(uint32_t owner, uint32_t left_out, const Scope& scope, const Job& request,
                   const UserTotals::IsEnough& is_enough);
  /// Counts a job that the policy has accepted, from now on. See LiveJob for the last two
  /// arguments.
  void admit(uint32_t owner, const Job& job, void* descriptor, uint32_t id);
  /// The job is about to change.
  void read_again(uint32_t id);

  bool has_work();
  /// Does a few milliseconds of work in the background. Returns whether more is waiting.
  bool work();

 private:
  struct Entry {
    JobTotals totals;
    slurm::JobState state;
    bool is_whole_array;  ///< Its id is the array's, and its number of tasks changes.
  };

  /// One user's jobs that match one scope in the same way.
  struct Group {
    size_t scope;
    std::vector<Scope::Match> matches;
    std::unordered_map<uint32_t, Entry> jobs;
    /// No less than the total of all its jobs, as any job that has ended may be requeued.
    JobTotals upper_bound;
  };

  /// A job that the policy has accepted, and that Slurm may not have created yet.
  struct Admission {
    uint32_t owner;
    uint32_t id;
    std::vector<std::optional<CountedJob>> by_scope;
  };

  void list_all();
  void watch_new_ids();
  void find_new_ids();
  void drop_decided_admissions(std::optional<uint32_t> owner);
  void read_unread(size_t count);
  void read_unread_of(uint32_t owner);
  void read(std::span<const uint32_t> ids, std::optional<uint32_t> owner);
  void add(const JobRecord& job, const Context& context);
  void refresh(uint32_t owner, std::optional<size_t> scope);
  bool sweep();

  Scopes scopes_;  ///< Each has another text.
  slurm::JobTable& table_;
  std::mutex mutex_;

  std::unordered_map<uint32_t, std::vector<Group>> by_owner_;
  std::map<const void*, Admission> admissions_;  ///< By descriptor.
  /// The arrays in the index from which tasks may still get ids of their own.
  std::set<uint32_t> open_arrays_;

  std::optional<int64_t> listed_at_;  ///< JobTable::loaded_at() when all jobs were listed.
  /// Ids from this one on are new. Nullopt while no new job can match, which saves reading them.
  std::optional<uint32_t> next_id_;
  Clock::time_point watch_until_;

  std::vector<uint32_t> unread_;
  size_t read_for_all_ = 0;  ///< How many of `unread_` have been read for all owners.
  std::unordered_map<uint32_t, size_t> read_for_owner_;

  Clock::time_point next_sweep_;
  std::vector<uint32_t> owners_to_sweep_;
};

}  // namespace steward::policy
