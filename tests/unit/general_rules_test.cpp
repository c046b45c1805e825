#include "support.h"

namespace steward::testing {
namespace {

/// Nodes have 8 CPUs, 8000 MiB and 4 GPUs.
Site limited(std::string_view keys) { return Site(fmt::format("- {{use: limit, {}}}", keys)); }

TEST(Limit, CountsEveryWayToAskForCpus) {
  const Site site = limited("max: {cpus: 6}");
  EXPECT_TRUE(site.submit({.cpus_per_task = 3, .num_tasks = 2}).accepted());
  for (const JobSpec& job : {
           JobSpec{.num_tasks = 7},
           JobSpec{.cpus_per_task = 7},
           JobSpec{.pn_min_cpus = 7},
           JobSpec{.min_nodes = 2, .ntasks_per_node = 4},
           JobSpec{.shared = 0},
           JobSpec{.max_nodes = 4, .min_nodes = 1, .ntasks_per_node = 2},
           JobSpec{.cpus_per_tres = "gres/gpu:4", .tres_per_job = "gres/gpu:2"},
       }) {
    EXPECT_TRUE(has(site.submit(job).message(), "must have at most 6 CPUs, and this one has"));
  }
}

TEST(Limit, CountsEveryWayToAskForMemory) {
  const Site site = limited("max: {memory: 4G}");
  EXPECT_TRUE(site.submit({}).accepted()) << "unset is not huge";
  EXPECT_TRUE(site.submit({.min_mem_per_node = 2048, .min_nodes = 2}).accepted());
  for (const JobSpec& job : {
           JobSpec{.min_mem_per_node = 0},
           JobSpec{.min_mem_per_node = 2049, .min_nodes = 2},
           JobSpec{.min_mem_per_cpu = 1025, .num_tasks = 4},
           JobSpec{.mem_per_tres = "gres/gpu:3000", .tres_per_node = "gres/gpu:2"},
       }) {
    EXPECT_TRUE(has(site.submit(job).message(), "at most 4G of memory"));
  }
}

TEST(Limit, SharesComeFromEachPartitionsNodes) {
  Site site = limited("max: {cpus_per_gpu: node, memory_per_gpu: 50%}");
  site.partition("big").shapes = {{64, 64000, 4}, {32, 64000, 0}};
  const JobSpec job{.partition = "big",
                    .tres_per_job = "gres/gpu:1",
                    .cpus_per_task = 8,
                    .min_mem_per_node = 8000};
  EXPECT_TRUE(site.submit(job).accepted());
  EXPECT_TRUE(site.submit({.cpus_per_task = 8}).accepted()) << "no GPU, no ratio";
  JobSpec in_both = job;
  in_both.partition = "big,gpu";
  EXPECT_EQ(site.submit(in_both).message(),
            "A job in partition gpu must have at most 2 CPUs per GPU, and this one has 8. Change "
            "--ntasks, --cpus-per-task or --gpus.");
  site.partition("big").are_shapes_known = false;
  EXPECT_EQ(site.submit(job).verdict(), "retry");
}

TEST(Limit, TheMessageNamesTheConditionThatApplied) {
  const auto subject = [](std::string_view scope) {
    const Site site(fmt::format("- {{use: limit, max: {{cpus: 1}}, {}}}", scope));
    const std::string message = site.submit({.account = "course-1", .num_tasks = 2}).message();
    return message.substr(0, message.find(" must have"));
  };
  EXPECT_EQ(subject("when: {account: course-*}"), "A job with account course-1");
  EXPECT_EQ(subject("when: [{user: other}, {group: phys*, kind: batch}]"),
            "A job with group physics and kind batch");
  EXPECT_EQ(subject("when: {partition: n*, cpus: {over: 1}}"),
            "A job in partition normal with cpus over 1");
  EXPECT_EQ(subject("except: {partition: gpu}"), "A job in partition normal");
  EXPECT_EQ(subject("except: {user: other}"), "A job");
  EXPECT_EQ(Site("- {use: require_gpu, when: {account: physics}}").submit({}).message(),
            "Only GPU jobs can run with account physics. Add --gpus=1.");
}

TEST(Limit, ALaterLimitLowersTheMaximumThatAnEarlierOneSet) {
  const Site site("- {use: limit, max: {nodes: 3}}\n- {use: limit, max: {memory: 2G}}");
  const Result result = site.submit({.min_mem_per_node = 1024, .num_tasks = 4});
  EXPECT_TRUE(result.accepted());
  EXPECT_EQ(result.job.max_nodes, 2U);
}

TEST(Limit, OnlyTheComponentsThatItCoversAddUp) {
  const Site site("- {use: limit, when: {partition: gpu}, max: {cpus: 4}}");
  const auto after = [&](const char* partition) {
    return site.decide({.spec = {.partition = "gpu", .cpus_per_task = 3},
                        .component = 1,
                        .other_components = {{.partition = partition, .cpus_per_task = 2}}});
  };
  EXPECT_TRUE(after("cpu").accepted());
  EXPECT_TRUE(has(after("gpu").message(), "this one has 5 with its other components"));
}

TEST(Set, ARuleInShadowModeDoesNotSwitchOffAnEnforcedOne) {
  const Site site(
      "- {use: set, name: trial, set: {requeue: true}, mode: shadow}\n"
      "- {use: set, name: on_gpu, set: {requeue: true}, when: {partition: gpu}}\n"
      "- {use: route, to: gpu}");
  EXPECT_EQ(site.submit({.requeue = 0}).verdict(), "on_gpu");
}

TEST(Route, RulesInShadowModeActAsIfAllWereEnforced) {
  const Site site(
      "- {use: route, name: first, to: gpu, mode: shadow}\n"
      "- {use: route, name: second, to: cpu, mode: shadow}\n"
      "- {use: default, set: {time: 1h}, when: {partition: gpu}, mode: shadow}\n"
      "- {use: require_gpu, when: {partition: gpu, account: strict}}");
  const Result result = site.submit({});
  EXPECT_EQ(result.job, JobSpec());
  const std::vector<policy::Step>& steps = result.decision.steps;
  EXPECT_EQ(steps.at(0).edits.size(), 1U);
  EXPECT_TRUE(steps.at(1).edits.empty());
  EXPECT_EQ(steps.at(2).edits.size(), 1U);

  const Result strict = site.submit({.account = "strict"});
  EXPECT_TRUE(strict.accepted());
  EXPECT_TRUE(has(strict.decision.steps.at(2).reason, "require_gpu would reject the job"));
}

TEST(Limit, TimeIsWhatSlurmWouldGiveAndMayOnlyGetBetter) {
  Site site = limited("max: {time: 2d}");
  EXPECT_TRUE(
      has(site.submit({}).message(), "at most 2-00:00:00 of time, and this one has an unlimited"));
  site.partition("normal").default_time = 60;
  EXPECT_TRUE(site.submit({}).accepted());
  const JobSpec old{.partition = "cpu", .time_limit = 5000};
  EXPECT_TRUE(site.update(old, {.time_limit = 4000}).accepted());
  EXPECT_TRUE(has(site.update(old, {.time_limit = 5001}).message(), "Change TimeLimit."));
}

TEST(Limit, ChecksMinimumsMultiplesAndRequiredOptions) {
  const Site whole =
      limited("when: {nodes: {over: 1}}, min: {cpus_per_node: node}, multiple_of: {nodes: 2}");
  EXPECT_TRUE(whole.submit({}).accepted());
  EXPECT_TRUE(whole.submit({.min_nodes = 2, .shared = 0}).accepted());
  EXPECT_TRUE(has(whole.submit({.num_tasks = 9}).message(),
                  "at least 8 CPUs per node, and this one has 4.5"));
  EXPECT_TRUE(has(whole.submit({.num_tasks = 24}).message(), "a multiple of 2 nodes"));
  EXPECT_TRUE(has(limited("require: time").submit({}).message(), "Add --time="));
  EXPECT_TRUE(limited("require: time").update({}, {.name = "x"}).accepted());
  EXPECT_EQ(limited("max: {nodes: 1}").submit({.num_tasks = 4}).job.max_nodes, 1);
  EXPECT_FALSE(limited("max: {array_tasks: 9}").submit({.array_inx = "0-9%2"}).accepted());
}

TEST(Limit, ListedAndConstrainedNodesCountAndDoNotWidenAJob) {
  const Site site = limited("max: {nodes: 10}");
  const JobSpec job{.partition = "cpu", .min_nodes = 1};
  EXPECT_TRUE(
      has(site.update(job, {.req_nodes = "a1,b[1-4,7]x[1-2]"}).message(), "this one has 11"));
  EXPECT_TRUE(has(site.update(job, {.features = "[a*5&b*6]"}).message(), "this one has 11"));
  const Result result = site.update(job, {.req_nodes = "n[1-10]"});
  EXPECT_TRUE(result.accepted());
  EXPECT_EQ(result.job.max_nodes, std::nullopt);
}

TEST(Default, FillsOnlyWhatIsLeftOut) {
  Site site(
      "- {use: default, set: {time: 2h, memory_per_gpu: node, memory_per_cpu: 1G, cpus_per_gpu: "
      "node, qos: low}}");
  EXPECT_EQ(site.submit({}).job,
            (JobSpec{.qos = "low", .min_mem_per_cpu = 1024, .time_limit = 120}));
  const JobSpec full{.qos = "q",
                     .tres_per_job = "gres/gpu:1",
                     .cpus_per_task = 1,
                     .min_mem_per_node = 0,
                     .time_limit = 1};
  EXPECT_EQ(site.submit(full).job, full);
  const JobSpec on_gpus = site.submit({.tres_per_job = "gres/gpu:1"}).job;
  EXPECT_TRUE(on_gpus.mem_per_tres->ends_with("gpu:2000") &&
              on_gpus.cpus_per_tres->ends_with("gpu:2"));
  EXPECT_EQ(on_gpus.min_mem_per_cpu, std::nullopt);
  site.partition("express").max_time = 60;
  EXPECT_EQ(site.submit({.partition = "cpu,express"}).job.time_limit, 60);
  EXPECT_EQ(site.update({}, {.name = "x"}).job, JobSpec{.name = "x"});
}

TEST(Route, TheFirstThatMatchesPlacesAJobThatIsThenJudgedThere) {
  Site site(R"(
- {use: limit, when: {partition: gpu}, max: {gpus: 2}}
- {use: route, to: gpu, when: {gpus: {over: 0}}}
- {use: route, to: [big, cpu], when: {memory_per_node: {over: 4G}}}
- {use: route, to: debug, when: {partition: quick}, override: true}
- {use: route, to: nosuch, when: {time: 7}})");
  EXPECT_EQ(site.submit({.tres_per_job = "gres/gpu:1", .min_mem_per_node = 5000}).job.partition,
            "gpu");
  EXPECT_EQ(site.submit({.min_mem_per_node = 5000}).job.partition, "big,cpu");
  EXPECT_EQ(site.submit({}).job.partition, std::nullopt);
  EXPECT_EQ(site.submit({.partition = "cpu", .tres_per_job = "gres/gpu:1"}).job.partition, "cpu");
  EXPECT_EQ(site.submit({.partition = "quick"}).job.partition, "debug");
  EXPECT_EQ(site.submit({.tres_per_job = "gres/gpu:3"}).verdict(), "limit");
  EXPECT_TRUE(has(site.submit({.time_limit = 7}).message(), "there is no partition nosuch"));
  site.partition("normal").is_default = false;
  EXPECT_EQ(site.submit({}).job.partition, std::nullopt);
  EXPECT_EQ(site.submit({.tres_per_job = "gres/gpu:1"}).job.partition, "gpu");
}

TEST(Deny, ADirectoryIsForbiddenHoweverItIsSpelt) {
  const Site site(
      "- {use: deny, when: {work_dir: [/home/, '/nfs/*/old']}, message: Use /scratch.}");
  for (const char* directory :
       {"/home", "/home/a/b", "//home/./a", "/scratch/../../home/a", "/nfs/x/old/y"})
    EXPECT_EQ(site.submit({.work_dir = directory}).message(), "Use /scratch.") << directory;
  for (const char* directory : {"/homework", "/home/../scratch", "/scratch/home", "/"})
    EXPECT_TRUE(site.submit({.work_dir = directory}).accepted()) << directory;
  EXPECT_FALSE(site.update({.work_dir = "/scratch"}, {.work_dir = "/home/a"}).accepted());
}

TEST(Maintenance, WarnsOnlyAJobThatMustWait) {
  Site site("- use: maintenance");
  site.context.time = 1'000'000;
  site.context.reservations = std::make_shared<std::vector<Reservation>>(
      1, Reservation{
             .name = "m", .start = 1000 + 7200, .end = 1000 + 90'000, .closes = {"normal", "cpu"}});
  EXPECT_EQ(
      site.submit({.time_limit = 121}).message(),
      "note: This job cannot end before the maintenance m, and will wait 1-01:00:00 for it to be "
      "over. To run before it, use --time=2:00:00 or less.");
  for (const JobSpec& job :
       {JobSpec{.time_limit = 120}, JobSpec{.partition = "cpu,gpu"}, JobSpec{.time_min = 5},
        JobSpec{.partition = "cpu", .reservation = "m"}, JobSpec{.begin_time = 91'000}})
    EXPECT_EQ(site.submit(job).message(), "");
}

TEST(GeneralRules, MistakesAreExplained) {
  for (const auto& [rule, cause] : std::map<std::string, std::string>{
           {"use: limit", "needs 'max'"},
           {"use: limit, max: {cpu: 1}", "did you mean 'cpus'"},
           {"use: limit, max: {time: node}", "cannot be a share of a node"},
           {"use: limit, max: {memory: much}", "a size such as"},
           {"use: limit, max: {cpus: x%}", "not a share of a node"},
           {"use: deny, message: no", "would reject every job"},
           {"use: deny, except: {gpus: 0}", "needs a 'message'"},
           {"use: route, to: a, when: {gpus: {above: 1}}", "unknown key 'above'"},
           {"use: route, to: a, when: {work_dir: home}", "a directory such as"},
           {"use: default, set: {nodes: 1}", "unknown key 'nodes'"},
       }) {
    EXPECT_TRUE(has(policy_error("- {" + rule + "}"), cause));
  }
}

}  // namespace
}  // namespace steward::testing
