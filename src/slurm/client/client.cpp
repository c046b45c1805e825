#include "slurm/client/client.h"

#include <set>

#include "slurm/api/calls.h"
#include "slurm/api/installation.h"
#include "slurm/client/cluster_queries.h"
#include "slurm/client/history.h"
#include "slurm/client/inventory.h"
#include "slurm/client/node_jobs.h"
#include "slurm/client/shared_gpus.h"
#include "slurm/client/tariff.h"

namespace steward::slurm {
namespace {

Privacy to_privacy(uint16_t flags) {
  const auto has = [&](uint64_t flag) { return (flags & flag) != 0; };
  return {has(PRIVATE_DATA_JOBS),  has(PRIVATE_DATA_NODES), has(PRIVATE_DATA_PARTITIONS),
          has(PRIVATE_DATA_USAGE), has(PRIVATE_DATA_USERS), has(PRIVATE_DATA_ACCOUNTS)};
}

uint64_t mean(uint64_t sum, uint64_t count) { return count == 0 ? 0 : sum / count; }

SchedulerStatistics load_scheduler_statistics() {
  const auto stats = fetch_statistics();
  return {
      .threads = stats->server_thread_count,
      .agent_queue = stats->agent_queue_size,
      .slurmdbd_queue = stats->dbd_agent_queue_size,
      .last_cycle = stats->schedule_cycle_last,
      .mean_cycle = mean(stats->schedule_cycle_sum, stats->schedule_cycle_counter),
      .cycles_per_minute = mean(stats->schedule_cycle_counter,
                                std::max<int64_t>(stats->req_time - stats->req_time_start, 0) / 60),
      .backfill_last_cycle = stats->bf_cycle_last,
      .backfill_mean_cycle = mean(stats->bf_cycle_sum, stats->bf_cycle_counter),
      .backfill_mean_depth = mean(stats->bf_depth_sum, stats->bf_cycle_counter),
      .backfilled_since_start = stats->bf_backfilled_jobs,
      .backfilled = stats->bf_last_backfilled_jobs,
      .backfilled_components = stats->bf_backfilled_het_jobs,
      .submitted = stats->jobs_submitted,
      .started = stats->jobs_started,
      .completed = stats->jobs_completed,
      .cancelled = stats->jobs_canceled,
      .failed = stats->jobs_failed};
}

Membership membership_in(const assoc_mgr_info_msg_t& message) {
  const auto all = items_as<slurmdb_assoc_rec_t>(message.assoc_list);
  std::map<uint32_t, std::string> accounts_by_id;
  for (const auto* each : all) accounts_by_id[each->id] = lowercase(to_text(each->acct));
  Membership found;
  // A user may have an association for each partition.
  std::set<std::pair<uint32_t, std::string>> seen;
  for (const auto* each : all) {
    const std::string& account = accounts_by_id[each->id];
    if (each->user == nullptr) {
      found.tree.parents[account] = accounts_by_id[each->parent_id];
    } else if (seen.emplace(each->uid, account).second) {
      found.accounts_by_uid[each->uid].push_back(account);
      found.users_by_account[account].emplace_back(each->user);
    }
  }
  return found;
}

Associations load_associations() {
  const auto message = fetch_accounting("associations", {.flags = ASSOC_MGR_INFO_FLAG_ASSOC});
  Associations found{.membership = std::make_shared<Membership>(membership_in(*message))};
  std::set<std::string> users;
  for (const auto* each : items_as<slurmdb_assoc_rec_t>(message->assoc_list)) {
    if (each->user != nullptr) users.insert(each->user);
    if (each->user != nullptr || each->usage == nullptr) continue;
    const auto used = static_cast<double>(each->usage->usage_efctv);
    const double share = each->usage->shares_norm;
    // Only the multifactor plugin computes these two values.
    if (used >= 0 && used <= 1 && share > 0 && share <= 1 && to_text(each->acct) != "root")
      found.fair_share_by_account[to_text(each->acct)] = std::exp2(-used / share);
  }
  found.users.assign(users.begin(), users.end());
  return found;
}

class LiveClient final : public Client {
 public:
  LocalSettings settings() override {
    return {cluster_name(),
            state_directory(),
            slurm_user(),
            has_accounting(),
            seconds_between_samples().has_value(),
            memory_includes_cache(),
            to_privacy(slurm_conf.private_data),
            slurm_conf.slurmd_user_id};
  }

  std::unique_ptr<Database> connect() override { return connect_to_database(); }
  Queue queue() override { return load_queue(); }

  Inventory inventory() override {
    Inventory found = load_inventory();
    restore_shared_gpus(found.nodes);
    return found;
  }

  Cluster cluster() override {
    Cluster found = load_partitions();
    ShapesByPartition shapes = load_node_shapes();
    for (Partition& partition : found.partitions) partition.shapes = shapes[partition.name];
    return found;
  }

  Tariff tariff() override { return load_tariff(); }
  SchedulerStatistics statistics() override { return load_scheduler_statistics(); }
  Associations associations() override { return load_associations(); }
  Privacy privacy() override { return to_privacy(fetch_configuration()->private_data); }
  bool has_backup_controller() override { return fetch_configuration()->control_cnt > 1; }

  UserRights rights_of(uint32_t uid, bool with_accounts) override {
    return load_user_rights(uid, with_accounts);
  }

  RightsByUid special_rights() override { return load_special_rights(); }
  Coordinators coordinators() override { return load_coordinators(); }

  bool change_hold(const std::string& job, HoldChange change,
                   const std::string& admin_comment) override {
    return slurm::change_hold(job, change, admin_comment);
  }

  bool cancel_cron_job(const std::string& job) override { return slurm::cancel_cron_job(job); }

  void cancel_job(const JobRecord& job, const std::string& message) override {
    slurm::cancel_job(job, message);
  }
};

}  // namespace

Client& live_client() {
  start_client();
  static LiveClient client;
  return client;
}

}  // namespace steward::slurm
