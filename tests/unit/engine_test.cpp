#include "support.h"

namespace steward::testing {
namespace {

using policy::Outcome;

constexpr std::string_view kGpuOnly = "- {use: require_gpu, when: {partition: [gpu, gpu2]}}";
const JobSpec kGpuJob{.partition = "gpu", .tres_per_node = "gres/gpu:1"};

bool applies(std::string_view scope, JobSpec job, JobKind kind = JobKind::batch) {
  return !Site(fmt::format("- {{use: require_gpu, {}}}", scope))
              .submit(std::move(job), kind)
              .accepted();
}

TEST(Engine, TheFirstRejectionEndsTheChain) {
  const Result result = Site("- use: require_account\n- use: require_gpu").submit({});
  EXPECT_EQ(result.verdict(), "require_account");
  EXPECT_EQ(result.decision.steps.size(), 1U);
}

TEST(Engine, JudgesAJobWhereverItMayRun) {
  Site site(kGpuOnly);
  EXPECT_EQ(site.submit({.partition = "cpu,gpu"}).verdict(), "require_gpu");
  EXPECT_EQ(site.submit({.partition = ",gpu,"}).verdict(), "require_gpu");
  EXPECT_EQ(site.submit({}).verdict(), "accept");

  site.context.reservations =
      std::make_shared<std::vector<Reservation>>(1, Reservation{"course", "gpu"});
  EXPECT_EQ(site.submit({.reservation = "course"}).verdict(), "require_gpu");
  EXPECT_EQ(site.submit({.partition = "cpu", .reservation = "course"}).verdict(), "accept");

  site.partition("cpu").takes_jobs = false;
  site.partition("cpu").alternate = "gpu";
  EXPECT_EQ(site.submit({.partition = "cpu"}).verdict(), "require_gpu");

  site.partition("normal").is_default = false;
  EXPECT_EQ(site.submit({}).verdict(), "accept") << "with no default partition, Slurm refuses it";
  site.partition("gpu").is_default = true;
  EXPECT_EQ(site.submit({}).verdict(), "require_gpu");
  EXPECT_EQ(site.submit({.partition = ""}).verdict(), "require_gpu");
}

TEST(Engine, AnUnknownPartitionIsRefusedAsSuch) {
  const Result result = Site("- use: require_gpu").submit({.partition = "no\nsuch"});
  EXPECT_EQ(result.decision.refusal, Refusal::partition);
  EXPECT_TRUE(has(result.message(), R"(invalid partition specified: no\x0asuch)"));
  EXPECT_TRUE(
      Site("- {use: require_gpu, mode: shadow}").submit({.partition = "nosuch"}).accepted());
}

TEST(Scope, MatchesWholeNamesAndGlobs) {
  EXPECT_TRUE(applies("except: {partition: cpu}", {.partition = "gpu-cpux"}));
  EXPECT_FALSE(applies("except: {partition: '*cpu?'}", {.partition = "gpu-cpux"}));
  EXPECT_TRUE(applies("when: {user: 'stu*'}", {}));
  EXPECT_FALSE(applies("when: {user: stu}", {}));
  EXPECT_TRUE(applies("when: {group: [x, physics]}", {}));
  EXPECT_FALSE(applies("when: {kind: batch}", {}, JobKind::interactive));
  EXPECT_TRUE(applies("when: {kind: interactive}", {}, JobKind::interactive));
}

TEST(Scope, AccountsAndQosIgnoreCaseAndHaveDefaults) {
  EXPECT_TRUE(applies("when: {account: Chem}", {.account = "cHEM"}));
  EXPECT_TRUE(applies("when: {account: physics}", {}));
  EXPECT_TRUE(applies("when: {account: physics}", {.account = ""}));
  EXPECT_TRUE(applies("except: {qos: high}", {.qos = "high,low"}));
  EXPECT_FALSE(applies("except: {qos: high}", {.qos = "HIGH"}));
  EXPECT_TRUE(applies("except: {qos: '*'}", {})) << "no QOS at all matches no pattern";
}

TEST(Scope, KeysAreAllNeededAndListedConditionsAreAlternatives) {
  EXPECT_TRUE(applies("except: {partition: cpu, user: nobody}", {.partition = "cpu"}));
  EXPECT_FALSE(applies("except: [{partition: cpu}, {user: nobody}]", {.partition = "cpu"}));
}

TEST(Modes, WarnTellsTheUserAndGoesOn) {
  const Result result =
      Site("- {use: require_gpu, mode: warn, message: GPUs soon}\n- use: default_output")
          .submit({.name = "a"});
  EXPECT_EQ(result.verdict(), "accept");
  EXPECT_EQ(result.message(), "warning: GPUs soon");
  EXPECT_EQ(result.job.std_out, "a-%j.out");
}

TEST(Modes, ShadowIsOnlyRecorded) {
  const Result result =
      Site(
          "- {use: gpu_features, mode: shadow}\n- {use: require_gpu, mode: shadow}\n"
          "- {use: enrich_comments, fields: features}")
          .submit({});
  EXPECT_EQ(result.verdict() + result.message(), "accept");
  EXPECT_TRUE(result.job == JobSpec()) << "later rules must not see its edits either";
  EXPECT_EQ(result.decision.steps[0].edits.size(), 1U);
  EXPECT_EQ(result.decision.steps[1].outcome, Outcome::rejected);
}

TEST(Modes, ARewritingRuleShowsItsMessageWhenItActs) {
  const Site site("- {use: default_output, message: Output is in NAME-ID.out}");
  EXPECT_EQ(site.submit({.name = "a"}).message(), "note: Output is in NAME-ID.out");
  EXPECT_EQ(site.submit({.name = "a", .std_out = "x"}).message(), "");
}

TEST(Errors, OnErrorDecidesAndLaterRulesStillRun) {
  const auto submit = [](std::string_view on_error, JobSpec job) {
    Site site(fmt::format(
        "- {{use: require_gpu, when: {{group: x}}, on_error: {}}}\n- use: require_account",
        on_error));
    site.context.user = std::make_shared<policy::User>(policy::User{.error = "LDAP is down"});
    return site.submit(std::move(job));
  };
  EXPECT_TRUE(has(submit("reject", {.account = "a"}).message(),
                  "require_gpu could not be checked: LDAP is down"));
  EXPECT_EQ(submit("accept", {.account = "a"}).verdict(), "accept");
  EXPECT_EQ(submit("accept", {}).verdict(), "require_account");
}

TEST(Errors, AFactThatIsLateDelaysOnlyTheJobsThatNeedIt) {
  Site site(
      "- {use: require_gpu, when: {partition: gpu, group: x}, on_error: accept}\n"
      "- {use: require_gpu, when: {group: x}, mode: shadow}");
  site.context.user = nullptr;
  site.context.reservations = nullptr;
  EXPECT_EQ(site.submit({.partition = "gpu"}).verdict(), "retry");
  EXPECT_EQ(site.submit({.partition = "cpu"}).verdict(), "accept");
  EXPECT_EQ(site.submit({.reservation = "course"}).verdict(), "retry");
  site.context.cluster = nullptr;
  EXPECT_EQ(site.submit({.partition = "cpu"}).verdict(), "retry");
}

TEST(Rewrites, AnAddedPartitionIsDroppedIfAnyRuleRefusesIt) {
  const std::string add = "- {use: add_partitions, partitions: [gpu, cpu, nosuch]}";
  for (const std::string& rules :
       {fmt::format("{}\n{}", kGpuOnly, add), fmt::format("{}\n{}", add, kGpuOnly)}) {
    const Site site(rules);
    const Result result = site.submit({.partition = "express"});
    EXPECT_EQ(result.verdict(), "accept");
    EXPECT_EQ(result.job.partition, "express,cpu");
    ASSERT_EQ(result.decision.dropped.size(), 1U);
    EXPECT_EQ(result.decision.dropped[0].name + " " + result.decision.dropped[0].rule,
              "gpu require_gpu");
    EXPECT_EQ(site.submit({.partition = "gpu2"}).verdict(), "require_gpu");
    EXPECT_EQ(site.submit({.tres_per_job = "gres/gpu:1"}).job.partition, "normal,gpu,cpu");
  }
}

TEST(Rewrites, CannotBypassAnEarlierRule) {
  const Site site("- use: gpu_features\n- {use: tpu, sizes: {pod: 4}}");
  EXPECT_EQ(site.submit({.features = "mig=on", .partition = "pod", .max_nodes = 1, .min_nodes = 1})
                .verdict(),
            "gpu_features");
}

TEST(Updates, AreJudgedAsTheWholeJob) {
  const Site site(kGpuOnly);
  EXPECT_EQ(site.update({.partition = "cpu"}, {.partition = "gpu"}).verdict(), "require_gpu");
  EXPECT_EQ(site.update({.partition = "cpu"}, kGpuJob).verdict(), "accept");
  EXPECT_EQ(site.update(kGpuJob, {.partition = "gpu2"}).verdict(), "accept");
  EXPECT_EQ(site.update(kGpuJob, {.tres_per_node = "gres/gpu:0"}).verdict(), "require_gpu");
  EXPECT_TRUE(has(site.update(kGpuJob, {.tres_per_node = ""}).message(), "Add Gres=gpu:1"));
}

TEST(Updates, MayKeepAnOldViolationButNotSpreadIt) {
  const Site site(fmt::format("- use: require_account\n{}", kGpuOnly));
  const JobSpec old{.partition = "gpu"};
  EXPECT_EQ(site.update(old, {.name = "new", .time_limit = 5}).verdict(), "accept");
  EXPECT_EQ(site.update(old, {.partition = "cpu"}).verdict(), "accept");
  EXPECT_EQ(site.update(old, {.partition = "gpu,gpu2"}).verdict(), "require_gpu");
}

TEST(Updates, AnOldViolationDoesNotHideANewOne) {
  const JobSpec old{.network = "sharp", .partition = "gpu", .max_nodes = 4, .min_nodes = 4};
  EXPECT_TRUE(
      has(Site("- use: gpu_features").update(old, {.features = "mig=on"}).message(), "mig=on"));
}

TEST(Updates, MustBeSafeAtEveryPointWhereSlurmMayStop) {
  const Site site(kGpuOnly);
  EXPECT_TRUE(
      has(site.update_with({.before = {.partition = "cpu"}, .may_stop_halfway = true}, kGpuJob)
              .message(),
          "separate commands"));
  EXPECT_TRUE(site.update_with({.before = kGpuJob, .may_stop_halfway = true},
                               {.partition = "cpu", .tres_per_node = ""})
                  .accepted());
}

TEST(Updates, OperatorsPassButNotTheirSubmissions) {
  Site site(kGpuOnly);
  site.context.sender_is_operator = true;
  EXPECT_EQ(site.update({.partition = "cpu"}, {.partition = "gpu"}).verdict(), "accept");
  EXPECT_EQ(site.submit({.partition = "gpu"}).verdict(), "require_gpu");
}

TEST(Configuration, EachMistakeHasItsLine) {
  const std::string error = policy_error(
      "- use: require_gpus\n- use: require_gpu\n  exept: {}\n- {use: job_info, mode: Warn}\n"
      "- {use: job_info, when: {partition: 'a,b'}}\n- {use: job_info, when: {kind: bach}}\n- "
      "require_account\n"
      "- {use: job_info, except: {user: []}}\n- {use: job_info, when: }\n- use: "
      "restrict_interactive");
  for (const char* part :
       {"steward.yaml:3: 'use' cannot be 'require_gpus'; did you mean 'require_gpu'?",
        ":5: unknown key 'exept'; did you mean 'except'?",
        ":6: 'mode' cannot be 'Warn'; did you mean 'warn'?", ":7: 'a,b' has a comma",
        ":8: 'kind' cannot be 'bach'", ":9: ", ":10: 'user' names nothing", ":11: 'when' is empty",
        ":12: /etc/slurm/interactive_partitions"}) {
    EXPECT_TRUE(has(error, part));
  }
}

TEST(Configuration, RulesHaveDistinctNames) {
  EXPECT_EQ(Site("- use: job_info\n- use: job_info").policy.rules[1].name, "job_info-2");
  EXPECT_TRUE(has(policy_error("- {use: job_info, name: a}\n- {use: job_info, name: a}"),
                  ":4: another rule is named 'a'"));
  EXPECT_TRUE(has(policy_error("- {use: tpu, sizes: {a: 2}}\n- {use: tpu, sizes: {a: 2}}"),
                  ":4: there can be only one 'tpu'"));
}

}  // namespace
}  // namespace steward::testing
