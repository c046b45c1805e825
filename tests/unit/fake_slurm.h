#pragma once

#include <atomic>

#include "core/base/error.h"
#include "slurm/client/client.h"

namespace steward::testing {

/// A Slurm whose state a test sets directly.
class FakeSlurm final : public slurm::Client {
 public:
  slurm::LocalSettings local{.cluster = "lab",
                             .state_directory = "/nonexistent",
                             .has_accounting = true,
                             .measures_usage = true};

  bool is_controller_up = true;
  std::vector<JobRecord> jobs;
  Inventory nodes;
  Cluster partitions{{{.name = "normal", .total_nodes = 4, .shapes = {{8, 8000}}}}};
  Privacy controller_privacy;
  uint64_t records_in_transit = 0;
  std::map<uint32_t, slurm::UserRights> rights;
  slurm::Coordinators coordinators_by_account;
  std::atomic<int> queue_requests = 0;
  Strings held_jobs;
  std::vector<uint32_t> cancelled_jobs;

  bool is_slurmdbd_up = true;
  std::vector<JobRun> runs;
  std::vector<JobRecord> records;
  Privacy accounting_privacy;
  /// The seconds that the queries by time have covered.
  int64_t seconds_queried = 0;
  int connections = 0;

  slurm::LocalSettings settings() override { return local; }

  std::unique_ptr<slurm::Database> connect() override {
    if (!is_slurmdbd_up) throw Error("slurmdbd cannot be reached");
    ++connections;
    return std::make_unique<Connection>(*this);
  }

  slurm::Queue queue() override {
    ++queue_requests;
    return
        [all = from_controller(jobs)](slurm::JobDetail /*detail*/, const slurm::JobVisitor& visit) {
          for (JobRecord job : all) visit(job);
        };
  }

  Inventory inventory() override { return from_controller(nodes); }
  Cluster cluster() override { return from_controller(partitions); }
  Tariff tariff() override { return from_controller(Tariff{.partitions = {{"normal", {}}}}); }
  SchedulerStatistics statistics() override {
    return from_controller(SchedulerStatistics{.slurmdbd_queue = records_in_transit});
  }
  Associations associations() override { return from_controller(Associations()); }
  Privacy privacy() override { return from_controller(controller_privacy); }
  bool has_backup_controller() override { return from_controller(false); }
  slurm::UserRights rights_of(uint32_t uid, bool /*with_accounts*/) override {
    return from_controller(rights[uid]);
  }
  slurm::RightsByUid special_rights() override { return from_controller(slurm::RightsByUid()); }
  slurm::Coordinators coordinators() override { return from_controller(coordinators_by_account); }

  bool change_hold(const std::string& job, slurm::HoldChange change,
                   const std::string& /*admin_comment*/) override {
    if (change == slurm::HoldChange::hold) held_jobs.push_back(job);
    return true;
  }
  bool cancel_cron_job(const std::string& /*job*/) override {
    return is_controller_up ? true : throw Error("slurmctld cannot be reached");
  }
  void cancel_job(const JobRecord& job, const std::string& /*message*/) override {
    cancelled_jobs.push_back(from_controller(job.id));
  }

 private:
  template <class Value>
  Value from_controller(Value value) const {
    if (!is_controller_up) throw Error("slurmctld cannot be reached");
    return value;
  }

  class Connection final : public slurm::Database {
   public:
    explicit Connection(FakeSlurm& slurm) : slurm_(slurm) {}

    std::vector<JobRun> ended_between(UnixTime first, UnixTime last) override {
      slurm_.seconds_queried += last - first + 1;
      return select(
          [&](const JobRun& run) { return run.end != 0 && run.end >= first && run.end <= last; });
    }
    std::vector<JobRun> running() override {
      return select([](const JobRun& run) { return run.end == 0; });
    }
    std::vector<JobRun> runs_of(const std::vector<int64_t>& job_ids) override {
      return select([&](const JobRun& run) { return contains(job_ids, run.job_id); });
    }
    std::vector<JobRecord> records_with_steps(const std::vector<JobRun>& /*runs*/) override {
      return slurm_.records;
    }
    std::vector<JobRecord> records_of(const std::vector<JobId>& /*ids*/) override {
      return slurm_.records;
    }
    void set_admin_comment(const JobRecord& job, std::string comment) override {
      std::ranges::find(slurm_.records, job.id, &JobRecord::id)->admin_comment = std::move(comment);
    }
    std::vector<NodeOutage> outages_since(UnixTime /*time*/) override { return {}; }
    slurm::UsageFactors usage_factors() override { return {{"normal", kNeutralFactor}}; }
    Strings gpu_types() override { return {"a100"}; }
    Strings accounts() override { return {"physics"}; }
    AccountTree account_tree() override { return {{{"root", ""}, {"physics", "root"}}}; }
    slurm::UserRights rights_of(uint32_t uid) override { return slurm_.rights[uid]; }
    Privacy privacy() override { return slurm_.accounting_privacy; }
    void require_all_jobs_visible() override {}

   private:
    std::vector<JobRun> select(const std::function<bool(const JobRun&)>& matches) const {
      std::vector<JobRun> found;
      std::ranges::copy_if(slurm_.runs, std::back_inserter(found), matches);
      return found;
    }

    FakeSlurm& slurm_;
  };
};

/// A run of one billing unit, submitted at its start.
inline JobRun run_of(int64_t job_id, UnixTime start, UnixTime end) {
  return {.job_id = job_id,
          .submit = start,
          .start = start,
          .end = end,
          .uid = 1000,
          .user = "student",
          .account = "physics",
          .partition = "normal",
          .qos = "normal",
          .billing = 1,
          .cluster = "lab"};
}

}  // namespace steward::testing
