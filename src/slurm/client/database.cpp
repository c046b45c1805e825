#include "slurm/client/database.h"

#include <unistd.h>

#include <cmath>

#include "core/model/health_notes.h"
#include "core/os/unix_users.h"
#include "slurm/api/installation.h"
#include "slurm/client/database_calls.h"
#include "slurm/client/history.h"

namespace steward::slurm {
namespace {

std::shared_ptr<void> connect() {
  if (!has_accounting())
    throw Error(
        "billing and usage need slurmdbd, and slurm.conf has no AccountingStorageType for it");
  return connect_to_slurmdbd();
}

/// Slurm's default AccountingStorageTRES does not include GPUs.
bool has_gpus_that_are_not_counted() {
  return contains(split(lowercase(client_settings().gres_types), ", "), "gpu") &&
         !accounts_for_gpus();
}

JobRun to_run(const slurmdb_job_rec_t& record) {
  JobRun run{.job_id = record.jobid,
             .submit = record.submit,
             .end = record.end,
             .uid = record.uid,
             .user = to_text(record.user),
             .account = to_text(record.account),
             .partition = to_text(record.partition),
             .name = std::string(truncate(to_text(record.jobname), 200)),
             .state = std::string(slurm_job_state_string(record.state)),
             .priority = record.priority,
             .array_job_id = record.array_job_id,
             .het_job_id = record.het_job_id,
             .het_job_offset = record.het_job_id == 0 ? 0 : record.het_job_offset};
  if (record.array_job_id != 0)
    run.array_task_id = record.array_task_id == NO_VAL ? -1 : int64_t{record.array_task_id};
  // A resize in the second of the submission, or of another resize, gets no record of its own: the
  // run goes on in this one, and Slurm will overwrite the end.
  if (record.state == JOB_RESIZING && record.end == record.submit) run.end = 0;
  if (!has_started(record)) return run;
  // In 22.05 the record after a resize keeps the job's first start.
  run.start = std::max(record.start, record.submit);
  if (run.end != 0)
    run.suspended = std::min<int64_t>(record.suspended, std::max<int64_t>(run.end - run.start, 0));
  run.billing = amount_in(record.tres_alloc_str, kBillingTres);
  // 26.05 records no billing for a heterogeneous job, which would then be free.
  if (run.billing == 0 && run.het_job_id != 0)
    run.billing = amount_in(record.tres_req_str, kBillingTres);
  run.cpus = amount_in(record.tres_alloc_str, kCpuTres);
  run.memory = amount_in(record.tres_alloc_str, kMemoryTres);
  run.nodes = amount_in(record.tres_alloc_str, kNodeTres);
  run.node_list = to_text(record.nodes);
  run.failed_node = failed_node_of(record);
  const auto refusal = RefusalNote::read(to_text(record.admin_comment));
  // Without PrologFlags=Alloc, a job can work for days before its first step on the sick node.
  constexpr int64_t kLongestCheck = 600;
  run.was_refused = refusal && refusal->run_start == record.start &&
                    (refusal->never_started || run.billed_seconds() <= kLongestCheck);
  return run;
}

class LiveDatabase final : public Database {
 public:
  std::vector<JobRun> ended_between(UnixTime first, UnixTime last) override;
  std::vector<JobRun> running() override;
  std::vector<JobRun> runs_of(const std::vector<int64_t>& job_ids) override;
  std::vector<JobRecord> records_with_steps(const std::vector<JobRun>& runs) override;
  std::vector<JobRecord> records_of(const std::vector<JobId>& ids) override {
    History history(connection_);
    return ids.size() == 1 ? history.of_job(ids[0]) : history.of_jobs(ids);
  }
  void set_admin_comment(const JobRecord& job, std::string comment) override;
  std::vector<NodeOutage> outages_since(UnixTime time) override;
  UsageFactors usage_factors() override;
  Strings gpu_types() override;
  Strings accounts() override;
  AccountTree account_tree() override;
  UserRights rights_of(uint32_t uid) override;
  Privacy privacy() override;
  void require_all_jobs_visible() override;

 private:
  struct Query;
  std::vector<JobRun> ask(Query& query);
  std::string why_jobs_may_be_hidden();

  std::shared_ptr<void> connection_ = connect();
  std::map<uint64_t, std::string> qos_names_;
  std::optional<GpuTres> gpus_;
};

struct LiveDatabase::Query {
  TextList clusters{{cluster_name()}};
  slurmdb_job_cond_t condition{.cluster_list = clusters.get(),
                               .db_flags = SLURMDB_JOB_FLAG_NOTSET,
                               .flags = JOBCOND_FLAG_DUP | JOBCOND_FLAG_NO_STEP |
                                        JOBCOND_FLAG_NO_TRUNC | JOBCOND_FLAG_NO_DEFAULT_USAGE |
                                        JOBCOND_FLAG_NO_WHOLE_HETJOB};
};

std::vector<JobRun> LiveDatabase::ended_between(UnixTime first, UnixTime last) {
  // With a list of states, slurmdbd selects by the end alone. Only then does it find jobs that were
  // never eligible.
  Strings final_states{std::to_string(JOB_REQUEUE), std::to_string(JOB_RESIZING),
                       std::to_string(JOB_REVOKED)};
  for (int state = JOB_COMPLETE; state < JOB_END; ++state)
    final_states.push_back(std::to_string(state));
  const TextList states(std::move(final_states));
  Query query;
  query.condition.state_list = states.get();
  query.condition.usage_start = std::max<UnixTime>(first, 1);
  query.condition.usage_end = std::max<UnixTime>(last, 1);
  return ask(query);
}

std::vector<JobRun> LiveDatabase::running() {
  Query query;
  // This selects records with no end. The node count excludes the jobs that wait.
  query.condition.usage_start = NO_VAL;
  query.condition.nodes_min = 1;
  query.condition.nodes_max = NO_VAL;
  return ask(query);
}

std::vector<JobRun> LiveDatabase::runs_of(const std::vector<int64_t>& job_ids) {
  if (job_ids.empty()) return {};
  JobSelection selection;
  for (const int64_t job_id : job_ids) selection.add(static_cast<uint32_t>(job_id));
  Query query;
  query.condition.step_list = selection.list();
  return ask(query);
}

std::vector<NodeOutage> LiveDatabase::outages_since(UnixTime time) {
  const TextList clusters({cluster_name()});
  slurmdb_event_cond_t condition{
      .cluster_list = clusters.get(), .event_type = SLURMDB_EVENT_NODE, .period_start = time};
  const OwnedList list =
      answer_to("events", [&] { return slurmdb_events_get(connection_.get(), &condition); });
  std::vector<NodeOutage> outages;
  for (const auto* event : items_as<slurmdb_event_rec_t>(list.get())) {
    // The others are about nodes that are powered down, or not in the cluster yet.
    const bool is_down = (event->state & NODE_STATE_BASE) == NODE_STATE_DOWN;
    if (is_down || (event->state & (NODE_STATE_DRAIN | NODE_STATE_FAIL)) != 0)
      outages.push_back({to_text(event->node_name), event->period_start, event->period_end, is_down,
                         to_text(event->reason), event->reason_uid});
  }
  return outages;
}

void LiveDatabase::set_admin_comment(const JobRecord& job, std::string comment) {
  JobSelection selection;
  // The id of an array alone would select all of its tasks.
  job.id == job.array_id ? selection.add(job.id, job.tasks.indices().at(0)) : selection.add(job.id);
  const TextList clusters({cluster_name()});
  slurmdb_job_cond_t condition{.cluster_list = clusters.get(),
                               .db_flags = SLURMDB_JOB_FLAG_NOTSET,
                               .flags = JOBCOND_FLAG_NO_DEFAULT_USAGE};
  condition.step_list = selection.list();
  slurmdb_job_rec_t change{};
  change.admin_comment = comment.data();
  change.derived_ec = NO_VAL;
  errno = 0;
  if (!OwnedList(slurmdb_job_modify(connection_.get(), &condition, &change)) ||
      slurmdb_connection_commit(connection_.get(), true) != SLURM_SUCCESS)
    throw Error("slurmdbd did not change job {}: {}", job.label(), last_failure());
}

std::vector<JobRecord> LiveDatabase::records_with_steps(const std::vector<JobRun>& runs) {
  // A query by time would leave out the steps that ended earlier.
  std::vector<History::Wanted> ids;
  for (const JobRun& run : runs) {
    ids.push_back({static_cast<uint32_t>(run.job_id)});
    if (run.job_id == run.array_job_id && run.array_task_id >= 0)
      ids.back().task = static_cast<uint32_t>(run.array_task_id);
  }
  std::vector<JobRecord> records;
  History(connection_).for_each_run(std::move(ids), [&](JobRecord& run) {
    records.push_back(std::move(run));
  });
  return records;
}

std::vector<JobRun> LiveDatabase::ask(Query& query) {
  const OwnedList records = jobs_matching(connection_.get(), query.condition);
  std::vector<JobRun> runs;
  std::map<int64_t, std::string> names;
  const bool misses_gpus = has_gpus_that_are_not_counted();
  for (const auto* record : items_as<slurmdb_job_rec_t>(records.get())) {
    if (!qos_names_.contains(record->qosid)) usage_factors();
    if (!gpus_) gpus_ = GpuTres::load(connection_.get());
    JobRun& run = runs.emplace_back(to_run(*record));
    run.cluster = cluster_name();
    run.qos = qos_names_[record->qosid];
    if (const auto user = run.is_incomplete() ? find_user(run.user) : std::nullopt)
      run.uid = user->uid;
    if (run.user.empty()) {  // It has no association.
      if (!names.contains(run.uid)) names[run.uid] = user_name_or_number(record->uid);
      run.user = names[run.uid];
    }
    if (run.start == 0) continue;
    run.gpus = gpus_->count_in(record->tres_alloc_str);
    run.gpu_types = gpus_->types_in(record->tres_alloc_str);
    run.gpus_unknown = run.gpus == 0 && misses_gpus ? 1 : 0;
  }
  return runs;
}

UsageFactors LiveDatabase::usage_factors() {
  slurmdb_qos_cond_t condition = all_qos_condition();
  const OwnedList list =
      answer_to("QOS", [&] { return slurmdb_qos_get(connection_.get(), &condition); });
  UsageFactors factors;
  for (const auto* qos : items_as<slurmdb_qos_rec_t>(list.get()))
    factors[qos_names_[qos->id] = to_text(qos->name)] = to_factor(qos->usage_factor);
  return factors;
}

Strings LiveDatabase::gpu_types() {
  gpus_ = GpuTres::load(connection_.get());
  Strings names;
  for (const auto& [number, name] : gpus_->types) names.push_back(lowercase(name));
  return names;
}

Strings LiveDatabase::accounts() {
  slurmdb_account_cond_t condition{};
  const OwnedList list =
      answer_to("accounts", [&] { return slurmdb_accounts_get(connection_.get(), &condition); });
  Strings names;
  for (const auto* account : items_as<slurmdb_account_rec_t>(list.get()))
    names.push_back(to_text(account->name));
  return names;
}

AccountTree LiveDatabase::account_tree() {
  const TextList clusters({cluster_name()});
  const TextList no_user({""});
  slurmdb_assoc_cond_t condition{.cluster_list = clusters.get()};
  condition.user_list = no_user.get();
#ifdef ASSOC_COND_FLAG_WITH_DELETED
  condition.flags = ASSOC_COND_FLAG_WITH_DELETED | ASSOC_COND_FLAG_WOPL;
#else
  condition.with_deleted = condition.without_parent_limits = 1;
#endif
  const OwnedList list = answer_to(
      "accounts", [&] { return slurmdb_associations_get(connection_.get(), &condition); });
  AccountTree tree;
  for (const auto* association : items_as<slurmdb_assoc_rec_t>(list.get())) {
    if (to_text(association->user).empty())
      tree.parents[lowercase(to_text(association->acct))] =
          lowercase(to_text(association->parent_acct));
  }
  return tree;
}

UserRights LiveDatabase::rights_of(uint32_t uid) {
  const bool is_slurm = uid == 0 || uid == slurm_user();
  UserRights rights{.is_operator = is_slurm, .is_administrator = is_slurm};
  const auto user = is_slurm ? std::nullopt : find_user(uid);
  if (!user) return rights;

  const TextList names({user->name});
  const TextList clusters({cluster_name()});
  slurmdb_assoc_cond_t whose{.cluster_list = clusters.get(), .user_list = names.get()};
  slurmdb_user_cond_t condition{.assoc_cond = &whose, .with_assocs = 1, .with_coords = 1};
  const OwnedList list =
      answer_to("user", [&] { return slurmdb_users_get(connection_.get(), &condition); });
  for (const auto* found : items_as<slurmdb_user_rec_t>(list.get())) {
    // Under PrivateData=users slurmdbd may answer with the calling user, whichever user was
    // requested.
    if (lowercase(to_text(found->name)) != lowercase(user->name)) continue;
    rights.is_operator = found->admin_level >= SLURMDB_ADMIN_OPERATOR;
    rights.is_administrator = found->admin_level >= SLURMDB_ADMIN_SUPER_USER;
    for (const auto* association : items_as<slurmdb_assoc_rec_t>(found->assoc_list))
      rights.accounts.push_back(to_text(association->acct));
    for (const auto* account : items_as<slurmdb_coord_rec_t>(found->coord_accts))
      rights.coordinated.push_back(to_text(account->name));
  }
  return rights;
}

Privacy LiveDatabase::privacy() {
  const std::string words = private_data_of(connection_.get()).value_or("jobs");
  const auto has = [&](std::string_view word) { return contains(split(words, ","), word); };
  // Usage is the sum of past jobs.
  return {.usage = has("jobs") || has("usage"),
          .users = has("users"),
          .accounts = has("accounts"),
          .past_jobs = has("jobs")};
}

/// Empty if every user may see every job.
std::string LiveDatabase::why_jobs_may_be_hidden() {
  if (keeps_jobs_private()) return "slurm.conf has PrivateData=jobs";
  const Text hidden = private_data_of(connection_.get());
  if (!hidden) return "this slurmdbd does not report whether it has PrivateData=jobs";
  return hidden->find("jobs") == std::string::npos ? "" : "slurmdbd.conf has PrivateData=jobs";
}

void LiveDatabase::require_all_jobs_visible() {
  if (rights_of(geteuid()).is_operator) return;
  const std::string cause = why_jobs_may_be_hidden();
  if (cause.empty()) return;
  throw Error(
      "refusing to bill, because user {0} may not see every job: {1}. Run this as SlurmUser, or do "
      "'sacctmgr modify user {0} set AdminLevel=Operator'",
      user_name_or_number(geteuid()), cause);
}

}  // namespace

std::unique_ptr<Database> connect_to_database() { return std::make_unique<LiveDatabase>(); }

}  // namespace steward::slurm
