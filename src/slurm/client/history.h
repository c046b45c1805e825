#pragma once

#include <functional>
#include <future>
#include <memory>
#include <span>

#include "core/model/job_record.h"

namespace steward::slurm {

struct GpuTres;
struct Release;

/// Jobs with their steps from slurmdbd, for one thread. Each call throws if it fails.
/// Every run is given, and every job that has had the id.
class History {
 public:
  History();
  /// Asks everything over this connection.
  explicit History(std::shared_ptr<void> connection);

  std::vector<JobRecord> of_job(const JobId& id);
  /// One query for all. Each id has at most one task.
  std::vector<JobRecord> of_jobs(const std::vector<JobId>& ids);
  /// Without steps. Empty unless knows_sluids().
  std::vector<JobRecord> of_sluid(uint64_t sluid);
  /// These two give the jobs that had not ended by that time.
  std::vector<JobRecord> of_user(uint32_t uid, UnixTime since);
  std::vector<JobRecord> of_array(uint32_t id, UnixTime since);
  /// The same, without steps.
  std::vector<JobRecord> on_node(std::string node, UnixTime since);

  struct Wanted {
    uint32_t id;
    /// Needed for the task whose id is also that of its array. The id alone selects every task.
    std::optional<uint32_t> task;

    static Wanted of(const JobRecord& record);
  };
  /// Asks for a few hundred jobs at a time.
  void for_each_run(std::vector<Wanted> jobs, const std::function<void(JobRecord&)>& visit);

 private:
  struct Query;
  std::vector<JobRecord> of_ids(std::span<const Wanted> jobs, uint32_t flags);
  std::vector<JobRecord> ask_since(Query& query, UnixTime since);
  std::vector<JobRecord> ask(Query& query);

  std::shared_future<std::shared_ptr<const GpuTres>> gpus_;
  std::shared_ptr<void> connection_;
};

/// Whether the memory that Slurm measures includes the page cache, for a JobAcctGatherType and
/// JobAcctGatherParams; or for this cluster's, after start_client().
bool memory_includes_cache(const Release& release, std::string_view type, std::string_view params);
bool memory_includes_cache();

/// Adds what the steps of a running job have used so far, and any step that it lacks. Throws if the
/// nodes do not tell, as they do only for the job's owner and for root.
void add_live_usage(JobRecord& job);

}  // namespace steward::slurm
