#include "slurm/client/history.h"

#include <set>

#include "core/model/cancel_note.h"
#include "slurm/api/host_list.h"
#include "slurm/api/installation.h"
#include "slurm/api/tres_text.h"
#include "slurm/client/database_calls.h"

namespace steward::slurm {
namespace {

constexpr std::string_view kDiskTres = "6";

std::string step_label(const slurm_step_id_t& id) {
  if (id.step_id == SLURM_BATCH_SCRIPT) return "batch";
  if (id.step_id == SLURM_EXTERN_CONT) return "extern";
  if (id.step_id == SLURM_INTERACTIVE_STEP) return "interactive";
  return std::to_string(id.step_id);
}

double seconds_of(uint64_t seconds, uint64_t microseconds) {
  return static_cast<double>(seconds) + static_cast<double>(microseconds) / 1e6;
}

StepRecord to_step(const slurmdb_step_rec_t& step, const GpuTres& gpu) {
  const slurmdb_stats_t& stats = step.stats;
  const std::string nodes = to_text(step.nodes);
  const Strings hosts = step.nnodes > 1 ? expand_hosts(nodes) : Strings{nodes};
  const auto reading = [&](const char* amounts, const char* places,
                           std::string_view tres) -> std::optional<Reading> {
    const Number amount = to_count(value_in(amounts, tres));
    if (!amount) return std::nullopt;
    const uint64_t place = hosts.size() == 1 ? 0 : to_count(value_in(places, tres)).value_or(0);
    return Reading{*amount, place < hosts.size() ? hosts[place] : ""};
  };
  const auto most = [&](std::string_view tres) {
    return reading(stats.tres_usage_in_max, stats.tres_usage_in_max_nodeid, tres);
  };
  StepRecord record{
      .id = step_label(step.step_id),
      .name = to_text(step.stepname),
      .state = to_text(slurm_job_state_string(step.state)),
      .nodes = nodes,
      .hosts = hosts,
      .node_count = step.nnodes,
      .tasks = step.ntasks,
      .cpus = to_count(value_in(step.tres_alloc_str, kCpuTres)).value_or(0),
      .start = step.start,
      .end = step.end,
      .wait_status = std::max(step.exitcode, 0),
      .user_seconds = seconds_of(step.user_cpu_sec, step.user_cpu_usec),
      .system_seconds = seconds_of(step.sys_cpu_sec, step.sys_cpu_usec),
      .memory = to_count(value_in(stats.tres_usage_in_tot, kMemoryTres)),
      .memory_includes_cache = memory_includes_cache(),
      .most_memory = most(kMemoryTres),
      .most_read = most(kDiskTres),
      .most_written = reading(stats.tres_usage_out_max, stats.tres_usage_out_max_nodeid, kDiskTres),
      .most_gpu_memory = most(gpu.memory),
      .most_gpu_percent = most(gpu.percent),
      .least_gpu_percent =
          reading(stats.tres_usage_in_min, stats.tres_usage_in_min_nodeid, gpu.percent)};
  // With no JobAcctGatherType, or from a node that died, there are only zeros.
  const double total = seconds_of(step.tot_cpu_sec, step.tot_cpu_usec);
  if (record.memory == 0U) record.memory.reset();
  if (record.most_memory && record.most_memory->amount == 0) record.most_memory.reset();
  const bool has_sample =
      record.most_memory && to_count(value_in(stats.tres_usage_in_tot, kCpuTres));
  if (step.end != 0 && (total > 0 || has_sample)) record.cpu_seconds = total;
  return record;
}

JobRecord to_record(const slurmdb_job_rec_t& job, const GpuTres& gpu) {
  JobRecord record{
      .id = job.jobid,
      .array_id = job.array_job_id,
      .het_id = job.het_job_id,
      .het_offset = job.het_job_id == 0 ? 0 : job.het_job_offset,
      .name = to_text(job.jobname),
      .uid = job.uid,
      .gid = job.gid,
      .user = to_text(job.user),
      .account = to_text(job.account),
      .partition = to_text(job.partition),
      .constraints = to_text(job.constraints),
      .phase = job.end != 0 ? JobRecord::Phase::ended : phase_of(job.state),
      .state = to_text(slurm_job_state_string(job.state)),
      .wait_status = job.exitcode >= NO_VAL ? 0 : static_cast<int>(job.exitcode),
      .failed_node = failed_node_of(job),
      .admin_comment = to_text(job.admin_comment),
      .submit = job.submit,
      .eligible = job.eligible >= NO_VAL ? 0 : job.eligible,
      .end = job.end,
      .minutes_allowed = job.timelimit == 0 ? Number() : to_number(job.timelimit),
      .priority = job.priority,
      .is_from_qsub = to_text(job.submit_line).starts_with("sbatch --ignore-pbs --parsable")};
  if (job.array_job_id != 0) {
    record.tasks = job.array_task_id != NO_VAL
                       ? TaskSet({job.array_task_id})
                       : TaskSet::parse(to_text(job.array_task_str)).value_or(TaskSet());
  }
  if (record.state == "CANCELLED" && job.requid < NO_VAL)
    record.cancelled_by = read_cancel_note(record.admin_comment).value_or(job.requid);
  if (has_started(job)) {
    record.start = job.start;
    record.seconds_used = std::max(static_cast<int32_t>(job.elapsed), 0);
    record.nodes = to_text(job.nodes);
  }
  const char* tres = has_started(job) ? job.tres_alloc_str : job.tres_req_str;
  record.node_count = amount_in(tres, kNodeTres);
  record.cpus = amount_in(tres, kCpuTres);
  record.memory = amount_in(tres, kMemoryTres);
  record.gpus = gpu.count_in(tres);
  record.gpu_types = gpu.types_in(job.tres_alloc_str);
  read_memory_request(job.req_mem, record);
  for (const auto* step : items_as<slurmdb_step_rec_t>(job.steps))
    record.steps.push_back(to_step(*step, gpu));
  return record;
}

/// Only the first few TRES have the same number at every site.
bool has_site_specific_tres(const slurmdb_job_rec_t* job) {
  const std::string lists = to_text(job->tres_alloc_str) + ',' + to_text(job->tres_req_str);
  return std::ranges::any_of(split(lists, ","),
                             [](std::string_view item) { return item.find('=') >= 4; });
}

}  // namespace

bool memory_includes_cache(const Release& release, std::string_view type, std::string_view params) {
  // From 23.11 Slurm reads a v2 cgroup's whole charge, and by 24.11 a v1 cgroup's too.
  const bool leaves_it_out =
      release.is_at_least(25, 11) && lowercase(params).find("no_file_cache") != std::string::npos;
  return release.is_at_least(23, 11) && type.ends_with("cgroup") && !leaves_it_out;
}

bool memory_includes_cache() {
  return memory_includes_cache(built_for(), to_text(slurm_conf.job_acct_gather_type),
                               to_text(slurm_conf.job_acct_gather_params));
}

struct History::Query {
  TextList clusters{{cluster_name()}};
  slurmdb_job_cond_t condition{.cluster_list = clusters.get(),
                               .db_flags = SLURMDB_JOB_FLAG_NOTSET,
                               .flags = JOBCOND_FLAG_DUP | JOBCOND_FLAG_NO_TRUNC};
};

/// Each question to slurmdbd takes a tenth of a second, so both are sent at once if both are likely
/// to be needed.
History::History()
    : gpus_(std::async(accounts_for_gpus() ? std::launch::async : std::launch::deferred,
                       [] {
                         return std::make_shared<const GpuTres>(
                             GpuTres::load(connect_to_slurmdbd().get()));
                       })),
      connection_(connect_to_slurmdbd()) {}

History::History(std::shared_ptr<void> connection)
    : gpus_(std::async(std::launch::deferred,
                       [connection] {
                         return std::make_shared<const GpuTres>(GpuTres::load(connection.get()));
                       })),
      connection_(std::move(connection)) {}

std::vector<JobRecord> History::of_jobs(const std::vector<JobId>& ids) {
  std::vector<Wanted> wanted;
  wanted.reserve(ids.size());
  for (const JobId& id : ids)
    wanted.push_back(
        {id.number, id.tasks.empty() ? std::nullopt : std::optional(id.tasks.indices()[0])});
  return wanted.empty() ? std::vector<JobRecord>() : of_ids(wanted, 0);
}

std::vector<JobRecord> History::of_job(const JobId& id) {
  Wanted wanted{id.number};
  if (id.tasks.size() == 1) wanted.task = id.tasks.indices()[0];
  std::vector<JobRecord> records = of_ids({&wanted, 1}, 0);
  // A task has no record of its own until it starts.
  if (records.empty() && std::exchange(wanted.task, std::nullopt))
    records = of_ids({&wanted, 1}, JOBCOND_FLAG_NO_STEP);
  std::vector<JobRecord> named;
  for (JobRecord& record : records) {
    if (record.narrow_to(id)) named.push_back(std::move(record));
  }
  return named;
}

std::vector<JobRecord> History::of_sluid(uint64_t sluid) {
  JobSelection selection;
  selection.add_sluid(sluid);
  Query query;
  query.condition.step_list = selection.list();
  query.condition.flags |= JOBCOND_FLAG_NO_STEP;
  return ask(query);
}

std::vector<JobRecord> History::of_user(uint32_t uid, UnixTime since) {
  const TextList users({std::to_string(uid)});
  Query query;
  query.condition.userid_list = users.get();
  std::vector<JobRecord> records = ask_since(query, since);
  std::erase_if(records, [&](const JobRecord& record) { return record.uid != uid; });
  return records;
}

std::vector<JobRecord> History::of_array(uint32_t id, UnixTime since) {
  JobSelection selection;
  selection.add(id);
  Query query;
  query.condition.step_list = selection.list();
  return ask_since(query, since);
}

std::vector<JobRecord> History::on_node(std::string node, UnixTime since) {
  Query query;
  query.condition.used_nodes = node.data();
  query.condition.usage_start = std::max<UnixTime>(since, 1);
  query.condition.flags |= JOBCOND_FLAG_NO_STEP | JOBCOND_FLAG_NO_WHOLE_HETJOB;
  return ask(query);
}

History::Wanted History::Wanted::of(const JobRecord& record) {
  // The tasks that never started share one record, which no task selects.
  const bool needs_task =
      record.id == record.array_id && record.start != 0 && !record.tasks.empty();
  return {record.id, needs_task ? std::optional(record.tasks.indices()[0]) : std::nullopt};
}

std::vector<JobRecord> History::ask_since(Query& query, UnixTime since) {
  query.condition.usage_start = std::max<UnixTime>(since, 1);
  std::vector<JobRecord> records = ask(query);
  // Of a job that had started by then, the steps that had ended are missing.
  std::set<uint32_t> older;
  std::vector<Wanted> again;
  for (const JobRecord& record : records) {
    if (record.start == 0 || record.start >= since) continue;
    older.insert(record.id);
    again.push_back(Wanted::of(record));
  }
  std::erase_if(records, [&](const JobRecord& record) { return older.contains(record.id); });
  for_each_run(std::move(again), [&](JobRecord& record) { records.push_back(std::move(record)); });
  return records;
}

void History::for_each_run(std::vector<Wanted> jobs, const std::function<void(JobRecord&)>& visit) {
  constexpr size_t kIdsInAQuery = 500;  // slurmdbd's time grows with their square.
  std::ranges::sort(jobs, {}, &Wanted::id);
  jobs.erase(std::ranges::unique(jobs, {}, &Wanted::id).begin(), jobs.end());
  for (size_t first = 0; first < jobs.size(); first += kIdsInAQuery) {
    const auto some = std::span(jobs).subspan(first, std::min(kIdsInAQuery, jobs.size() - first));
    for (JobRecord& record : of_ids(some, 0)) {
      if (std::ranges::binary_search(some, record.id, {}, &Wanted::id)) visit(record);
    }
  }
}

std::vector<JobRecord> History::of_ids(std::span<const Wanted> jobs, uint32_t flags) {
  JobSelection selection;
  for (const auto& [id, task] : jobs) selection.add(id, task);
  Query query;
  query.condition.step_list = selection.list();
  query.condition.flags |= flags;
  return ask(query);
}

std::vector<JobRecord> History::ask(Query& query) {
  const OwnedList list = jobs_matching(connection_.get(), query.condition);
  const auto jobs = items_as<slurmdb_job_rec_t>(list.get());
  const GpuTres gpu = std::ranges::any_of(jobs, has_site_specific_tres) ? *gpus_.get() : GpuTres();
  std::vector<JobRecord> records;
  records.reserve(jobs.size());
  for (const auto* job : jobs) records.push_back(to_record(*job, gpu));
  return records;
}

}  // namespace steward::slurm
