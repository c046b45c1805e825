#include "slurm/controller/job_table.h"

#include <sys/uio.h>
#include <unistd.h>

#include "slurm/api/job_conversion.h"
#include "slurm/controller/cluster_watch.h"
#include "slurm/controller/controller.h"
#include "slurm/controller/controller_memory.h"
#include "slurm/controller/internals.h"

namespace steward::slurm {
namespace {

const Internals& counting_functions() {
  if (!internals().can_count_jobs) throw Error("this Slurm does not let a plugin count its jobs");
  return internals();
}

class ReadLocks {
 public:
  ReadLocks() { slurm_.lock_slurmctld(kLevels); }
  ~ReadLocks() { slurm_.unlock_slurmctld(kLevels); }
  ReadLocks(const ReadLocks&) = delete;
  ReadLocks& operator=(const ReadLocks&) = delete;

 private:
  static constexpr Internals::ControllerLocks kLevels{1, 1, 1, 1, 1};
  const Internals& slurm_ = counting_functions();
};

/// A flag that means nothing in a request. Slurm clears it when it starts to create the job, and it
/// holds the write lock from then until it has created or refused the job.
constexpr uint64_t kUndecidedFlag = BACKFILL_TEST;

/// A descriptor as Slurm's allocator holds it. Freeing it overwrites the first word.
struct AllocatedDescriptor {
  static constexpr size_t kInUse = 0x42;

  size_t magic;
  size_t size;
  job_desc_msg_t job;
};

class SlurmctldJobs final : public JobTable {
 public:
  void while_locked(const std::function<void()>& work) override {
    const ReadLocks locks;
    work();
  }

  int64_t loaded_at() override { return *counting_functions().control_time; }
  std::vector<uint32_t> all_ids() override { return all_job_ids(); }
  uint32_t next_id() override { return counting_functions().get_next_job_id(/*test_only=*/true); }

  void read(std::span<const uint32_t> ids, std::optional<uint32_t> owner,
            const std::function<void(const JobRecord&)>& visit) override {
    const auto message = jobs_in_memory(ids, owner);
    const UnixTime now = unix_time();
    for (const job_info_t& job : std::span(message->job_array, message->record_count)) {
      JobRecord record = to_job_record(job, now);
      record.request = std::make_shared<JobSpec>(request_of(job));
      visit(record);
    }
  }

  JobState state_of(uint32_t id) override {
    const Internals& slurm = counting_functions();
    if (slurm.find_job_record(id) == nullptr) return JobState::purged;
    if (slurm.test_job_array_pending(id)) return JobState::waiting;
    return slurm.test_job_array_finished(id) ? JobState::ended : JobState::started;
  }

  void track(void* descriptor) override {
    static_cast<job_desc_msg_t*>(descriptor)->bitflags |= kUndecidedFlag;
  }

  /// The kernel makes the copy, so memory that is no longer mapped gives an error and no crash.
  bool is_undecided(const void* descriptor) override {
    AllocatedDescriptor copy{};
    const char* block = static_cast<const char*>(descriptor) - offsetof(AllocatedDescriptor, job);
    const iovec from{const_cast<char*>(block), sizeof copy};
    const iovec to{&copy, sizeof copy};
    const ssize_t copied = process_vm_readv(getpid(), &to, 1, &from, 1, 0);
    if (copied < 0 && errno != EFAULT)
      throw Error("slurmctld may not call process_vm_readv: {}", errno_text(errno));
    return copied == sizeof copy && copy.magic == AllocatedDescriptor::kInUse &&
           copy.size == sizeof copy.job && (copy.job.bitflags & kUndecidedFlag) != 0;
  }

  std::shared_ptr<const Cluster> cluster() override { return cluster_.cluster(); }
  Strings account_lineage(const std::string& account) override {
    return this_controller().account_lineage(account);
  }

 private:
  ClusterWatch cluster_;
};

}  // namespace

JobTable& this_job_table() {
  // Never destroyed: our threads still run while slurmctld exits.
  static auto* const kJobs = new SlurmctldJobs;
  return *kJobs;
}

}  // namespace steward::slurm
