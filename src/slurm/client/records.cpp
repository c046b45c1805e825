#include "slurm/client/records.h"

#include <span>

#include "slurm/api/calls.h"
#include "slurm/api/job_conversion.h"

namespace steward::slurm {
namespace {

std::vector<uint32_t> cpus_by_node(const job_info_t& job) {
  std::vector<uint32_t> cpus = cpus_as_allocated(job);
  if (cpus.size() == job.num_nodes) return cpus;
  cpus.clear();
  for (uint32_t node = 0; node < job.num_nodes; ++node)
    cpus.push_back(job.num_cpus / job.num_nodes + (node < job.num_cpus % job.num_nodes ? 1 : 0));
  return cpus;
}

int load(const JobFilter& filter, job_info_msg_t** out) {
  const auto flags =
      static_cast<uint16_t>(kShowAll | (filter.wants_cpus_by_node ? SHOW_DETAIL : 0));
  if (filter.id) return (slurm_load_job)(out, job_reference(filter.id->number), flags);
  return filter.uid ? slurm_load_job_user(out, *filter.uid, flags) : slurm_load_jobs(0, out, flags);
}

using JobsMessage = std::unique_ptr<job_info_msg_t, void (*)(job_info_msg_t*)>;

/// Null if the filter names a job that the controller does not know.
JobsMessage fetch_jobs(const JobFilter& filter) {
  job_info_msg_t* loaded = nullptr;
  errno = 0;
  const int result = load(filter, &loaded);
  const bool has_failed = result != SLURM_SUCCESS || loaded == nullptr;
  const bool is_unknown = has_failed && filter.id && cause_of(result) == ESLURM_INVALID_JOB_ID;
  if (has_failed && !is_unknown) throw Error("cannot load the jobs: {}", last_failure());
  return {has_failed ? nullptr : loaded,
          filter.is_last_question ? [](job_info_msg_t*) {} : free_jobs};
}

void visit_jobs(const job_info_msg_t& message, const JobFilter& filter, const JobVisitor& visit) {
  const UnixTime now = unix_time();
  for (const job_info_t& job : std::span(message.job_array, message.record_count)) {
    if (!filter.id && is_on_a_sibling(job)) continue;
    JobRecord record = to_job_record(job, now);
    if (filter.id && !record.narrow_to(*filter.id)) continue;
    if (filter.wants_cpus_by_node && record.holds_nodes()) record.cpus_by_node = cpus_by_node(job);
    if (filter.wants_request) record.request = std::make_shared<JobSpec>(request_of(job));
    visit(record);
  }
}

}  // namespace

void for_each_job(const JobFilter& filter, const JobVisitor& visit) {
  if (const JobsMessage message = fetch_jobs(filter)) visit_jobs(*message, filter, visit);
}

Queue load_queue() {
  return [message = std::shared_ptr(fetch_jobs({}))](JobDetail detail, const JobVisitor& visit) {
    visit_jobs(*message, {.wants_request = detail == JobDetail::with_request}, visit);
  };
}

std::vector<JobRecord> load_jobs(const JobFilter& filter) {
  std::vector<JobRecord> records;
  for_each_job(filter, [&](JobRecord& record) { records.push_back(std::move(record)); });
  return records;
}

bool knows_sluids() { return STEWARD_SLURM_FROM(26, 5); }

std::optional<JobRecord> load_job_by_sluid([[maybe_unused]] uint64_t sluid) {
#if STEWARD_SLURM_FROM(26, 5)
  slurm_step_id_t wanted = job_reference(NO_VAL);
  wanted.sluid = sluid;
  job_info_msg_t* loaded = nullptr;
  errno = 0;
  if (const int result = (slurm_load_job)(&loaded, wanted, kShowAll);
      result != SLURM_SUCCESS || loaded == nullptr) {
    if (cause_of(result) == ESLURM_INVALID_JOB_ID || cause_of(result) == ESLURM_INVALID_SLUID)
      return std::nullopt;
    throw Error("cannot load the job: {}", last_failure());
  }
  const std::unique_ptr<job_info_msg_t, void (*)(job_info_msg_t*)> owner(loaded, free_jobs);
  for (const job_info_t& job : std::span(loaded->job_array, loaded->record_count)) {
    if (job.step_id.sluid == sluid) return to_job_record(job, unix_time());
  }
#endif
  return std::nullopt;
}

}  // namespace steward::slurm
