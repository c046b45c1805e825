#include "policy/engine/record.h"

#include <random>

#include "support.h"

namespace steward::testing {
namespace {

using policy::Record;

std::string line_of(Record record) {
  for (policy::Step& step : record.decision.steps) step.nanoseconds = 0;
  std::string line;
  write_record(record, line);
  return line;
}

Site busy_site() {
  Site site(
      "- {use: require_account, when: {group: physics}, mode: warn}\n"
      "- {use: require_gpu, when: {partition: gpu}, except: {qos: free}}\n"
      "- {use: add_partitions, when: {partition: express}, partitions: [gpu, inter]}\n"
      "- use: restrict_interactive\n- use: gpu_features\n- {use: tpu, sizes: {pod: 4, big: 16}}\n"
      "- {use: enrich_comments, mode: shadow}\n- use: default_output",
      {{"interactive_partitions", "debug = -\ninter = 10\nDEFAULT = 60"}});
  site.partition("gpu2").takes_jobs = false;
  site.partition("gpu2").alternate = "gpu";
  site.partition("inter").default_time = 5;
  site.context.reservations =
      std::make_shared<std::vector<Reservation>>(1, Reservation{"course", "debug"});
  return site;
}

class RandomJobs {
 public:
  JobSpec next() {
    const auto nodes = pick<Number>({1, 2, 17});
    return {
        .account = pick<Text>({"admin", "physics"}),
        .features = pick<Text>({"mig=on", "gsp=on", "a|b"}),
        .name = pick<Text>({"a/b", "\"%s\"\n"}),
        .network = pick<Text>({"sharp", "ib"}),
        .partition = pick<Text>({"gpu", "gpu2", "express", "cpu,inter", "debug", "pod", "big",
                                 "interactive", "nosuch"}),
        .qos = pick<Text>({"free"}),
        .reservation = pick<Text>({"course"}),
        .tres_per_node = pick<Text>({"gres/gpu:1", "gres/gpu:0"}),
        .max_nodes = nodes,
        .min_nodes = nodes,
        .num_tasks = pick<Number>({2, 64}),
        .time_limit = pick<Number>({5, 30, kUnlimited}),
    };
  }

 private:
  /// Unset half of the time.
  template <class Value>
  Value pick(const std::vector<Value>& values) {
    const size_t index = random_() % (2 * values.size());
    return index < values.size() ? values[index] : Value();
  }

  std::mt19937 random_{2026};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same jobs in every run
};

TEST(Record, HoldsAllThatItTakesToDecideAgain) {
  const Site site = busy_site();
  RandomJobs jobs;
  for (int i = 0; i < 2000; ++i) {
    Request request{.spec = jobs.next(),
                    .kind = i % 5 == 0 ? JobKind::interactive : JobKind::batch};
    if (i % 2 == 0)
      request.update = std::make_shared<Request::Update>(
          Request::Update{7, jobs.next(), i % 4 == 0, i % 3 == 0});
    const std::string line =
        line_of({request, site.context, decide(site.policy, request, site.context)});

    Record read = policy::read_record(line);
    ASSERT_EQ(line_of(read), line);
    read.decision = decide(site.policy, read.request, read.context);
    ASSERT_EQ(line_of(read), line);
  }
}

// No chain of updates leads to a job that could not have been submitted.
TEST(Engine, NoUpdateTurnsAGoodJobIntoABadOne) {
  const Site site = busy_site();
  const Site judges_only(
      "- {use: require_gpu, when: {partition: gpu}, except: {qos: free}}\n- use: "
      "restrict_interactive\n"
      "- {use: gpu_features, defaults: {}}",
      {{"interactive_partitions", "debug = -\ninter = 10"}});
  RandomJobs jobs;
  int accepted_updates = 0;
  for (int i = 0; i < 3000; ++i) {
    Result now = site.submit(jobs.next());
    if (!now.accepted() || !now.job.partition || now.job.partition == "gpu2" || !now.job.time_limit)
      continue;
    for (int step = 0; step < 20; ++step) {
      const Result next = site.update(now.job, jobs.next());
      if (!next.accepted() || next.job.partition == "gpu2") continue;
      now = next;
      ++accepted_updates;
      ASSERT_EQ(judges_only.submit(now.job).message(), "");
    }
  }
  EXPECT_GT(accepted_updates, 500);
}

TEST(Record, RefusesWhatItCannotRead) {
  EXPECT_TRUE(has(error_of([] { policy::read_record(R"({"version":2})"); }), "format 2"));
  EXPECT_TRUE(
      has(error_of([] { policy::read_record(R"({"version":1,"requ)"); }), "not a decision"));
  EXPECT_TRUE(has(error_of([] { policy::read_record(R"({"version":1})"); }), "not a decision"));
}

}  // namespace
}  // namespace steward::testing
