#include "policy/runtime/user_jobs.h"

#include <deque>

#include "support.h"

namespace steward::testing {
namespace {

class FakeJobTable final : public slurm::JobTable {
 public:
  explicit FakeJobTable(std::shared_ptr<const Cluster> cluster) : cluster_(std::move(cluster)) {}

  JobRecord& create(JobSpec spec, uint32_t owner = 0) {
    const uint32_t id = next++;
    return jobs[id] = {
               .id = id, .uid = owner, .request = std::make_shared<JobSpec>(std::move(spec))};
  }

  void while_locked(const std::function<void()>& work) override { work(); }
  int64_t loaded_at() override { return loads; }
  std::vector<uint32_t> all_ids() override {
    ++walks;
    std::vector<uint32_t> ids;
    ids.reserve(jobs.size());
    for (const auto& [id, job] : jobs) ids.push_back(id);
    return ids;
  }
  uint32_t next_id() override { return next; }
  void read(std::span<const uint32_t> ids, std::optional<uint32_t> owner,
            const std::function<void(const JobRecord&)>& visit) override {
    for (const uint32_t id : ids) {
      const auto found = jobs.find(id);
      if (found == jobs.end() || found->second.uid != owner.value_or(found->second.uid)) continue;
      ++jobs_touched;
      visit(found->second);
    }
  }
  slurm::JobState state_of(uint32_t id) override {
    ++jobs_touched;
    using enum slurm::JobState;
    if (!jobs.contains(id)) return purged;
    if (jobs[id].is_over()) return ended;
    return jobs[id].holds_nodes() ? started : waiting;
  }
  void track(void* descriptor) override { undecided.insert(descriptor); }
  bool is_undecided(const void* descriptor) override { return undecided.contains(descriptor); }
  std::shared_ptr<const Cluster> cluster() override { return cluster_; }
  Strings account_lineage(const std::string& /*account*/) override { return {}; }

  std::map<uint32_t, JobRecord> jobs;
  std::set<const void*> undecided;
  uint32_t next = 1;
  int64_t loads = 1;
  size_t walks = 0;
  size_t jobs_touched = 0;

 private:
  std::shared_ptr<const Cluster> cluster_;
};

/// Does what the plugin and slurmctld do around the index. The user has uid 0.
struct CountingSite {
  explicit CountingSite(std::string_view keys)
      : site(fmt::format("- {{use: limit_user, {}}}", keys)) {}

  Result judge(const JobSpec& job) {
    site.context.user_totals = {.ask = std::bind_front(&policy::UserJobs::totals, &index, 0, 0)};
    return site.submit(job);
  }

  /// Slurm has not created the job yet.
  bool admit(const JobSpec& job) {
    if (!judge(job).accepted()) return false;
    index.admit(0, policy::Job({}, site.context, job), &descriptors.emplace_back(), 0);
    return true;
  }

  bool submit(const JobSpec& job = {}) {
    if (!admit(job)) return false;
    table.undecided.erase(&descriptors.back());
    table.create(job);
    return true;
  }

  void finish_work() {
    while (index.work()) continue;
  }

  Site site;
  FakeJobTable table{site.cluster};
  policy::UserJobs index{site.policy.needs.counted, table};
  std::deque<int> descriptors;
};

TEST(LimitUser, CountsOnlyTheOwnersActiveJobsThatMatch) {
  CountingSite queue("when: {partition: gpu}, max: {jobs: 2}");
  const JobSpec job{.partition = "gpu"};
  queue.table.create(job, 7);
  queue.table.create({.partition = "cpu"});
  JobRecord& old = queue.table.create({.partition = "cpu,gpu"});
  EXPECT_TRUE(queue.submit(job));
  EXPECT_EQ(queue.judge(job).message(),
            "Each user may have at most 2 jobs pending or running in partition gpu, and you would "
            "have 3. Wait for one of your jobs to end, or cancel one.");
  old.phase = JobRecord::Phase::ended;
  EXPECT_TRUE(queue.judge(job).accepted());
  old.phase = JobRecord::Phase::waiting;
  EXPECT_FALSE(queue.judge(job).accepted()) << "it was requeued";
  old.phase = JobRecord::Phase::running;
  old.request = std::make_shared<JobSpec>(JobSpec{.partition = "cpu"});
  EXPECT_TRUE(queue.judge(job).accepted()) << "it has started in the other partition";
}

TEST(LimitUser, CountsAnAcceptedJobUntilSlurmRefusesIt) {
  CountingSite queue("max: {jobs: 2}");
  EXPECT_TRUE(queue.admit({}));
  EXPECT_TRUE(queue.admit({}));
  EXPECT_FALSE(queue.admit({}));
  queue.table.undecided.clear();
  queue.table.create({});
  EXPECT_TRUE(queue.submit());
  EXPECT_FALSE(queue.submit());
}

TEST(LimitUser, AddsUpQuantitiesOverArrayTasks) {
  CountingSite queue("max: {gpus: 8}");
  const JobSpec two{.tres_per_job = "gres/gpu:2"};
  JobRecord& array = queue.table.create(two);
  array.array_id = array.id;
  array.tasks = TaskSet({1, 2, 3});
  EXPECT_FALSE(queue.judge({.array_inx = "1-2", .tres_per_job = "gres/gpu:2"}).accepted());
  EXPECT_TRUE(queue.submit(two));
  EXPECT_TRUE(queue.submit({})) << "it adds no GPU";

  array.tasks = TaskSet({2, 3});
  JobRecord& task = queue.table.create(two);
  task.array_id = array.id;
  EXPECT_TRUE(has(queue.judge(two).message(), "and you would have 10"));
  task.phase = JobRecord::Phase::ended;
  EXPECT_TRUE(queue.judge(two).accepted());
}

TEST(LimitUser, JobsFromOutsideItsHoursCountInsideThem) {
  CountingSite queue("when: {hour: {from: 8, to: 18}}, max: {jobs: 1}");
  queue.finish_work();
  queue.site.context.time = *parse_date_and_time("2027-01-11 07:00") * 1000;
  EXPECT_TRUE(queue.submit());
  EXPECT_TRUE(queue.submit());
  queue.site.context.time += 3'600'000;
  EXPECT_TRUE(has(queue.judge({}).message(), "you would have 3"));
}

TEST(LimitUser, ASubmissionReadsNeitherTheQueueNorAllOfTheUsersJobs) {
  CountingSite queue("max: {jobs: 3000}");
  for (uint32_t i = 0; i < 4000; ++i) queue.table.create({}, i % 2);
  queue.finish_work();
  queue.table.jobs_touched = 0;
  for (int i = 0; i < 1000; ++i) ASSERT_TRUE(queue.submit());
  EXPECT_LE(queue.table.jobs_touched, 1000U);
  EXPECT_EQ(queue.table.walks, 1U);
  EXPECT_FALSE(queue.submit());
  queue.table.jobs.erase(1);
  EXPECT_TRUE(queue.submit());
}

TEST(LimitUser, IsExactBeforeTheIndexIsCompleteAndAfterIdsStartAgain) {
  CountingSite queue("max: {jobs: 3}");
  queue.table.next = 100;
  for (uint32_t i = 0; i < 2000; ++i) queue.table.create({}, i % 1000);
  EXPECT_TRUE(queue.judge({}).accepted());
  EXPECT_LT(queue.table.jobs_touched, 10U);
  queue.finish_work();
  queue.table.next = 1;
  EXPECT_TRUE(queue.submit());
  EXPECT_FALSE(queue.submit());

  queue.table.jobs.erase(1);
  queue.table.jobs[50] = queue.table.jobs[100];
  queue.table.jobs[50].id = 50;
  ++queue.table.loads;
  EXPECT_FALSE(queue.submit()) << "the other controller has created job 50";
}

}  // namespace
}  // namespace steward::testing
