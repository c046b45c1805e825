#include "policy/engine/onboarding.h"
#include "support.h"

namespace steward::testing {
namespace {

Site interactive_site(const std::string& list) {
  return Site("- use: restrict_interactive", {{"interactive_partitions", list}});
}

TEST(RequireAccount, ADefaultAccountDoesNotCount) {
  const Site site("- use: require_account");
  EXPECT_EQ(site.submit({}).decision.refusal, Refusal::account);
  EXPECT_FALSE(site.submit({.account = ""}).accepted());
  EXPECT_TRUE(site.submit({.account = "physics"}).accepted());
  EXPECT_FALSE(site.update({.account = "physics", .partition = "cpu"}, {.account = ""}).accepted());
}

TEST(RequireGpu, PartsOfAGpuCountUnlessTheSiteSaysNot) {
  const JobSpec shard{.tres_per_node = "gres/shard:1"};
  EXPECT_TRUE(Site("- use: require_gpu").submit(shard).accepted());
  EXPECT_FALSE(Site("- {use: require_gpu, resources: gpu}").submit(shard).accepted());
  EXPECT_FALSE(
      Site("- use: require_gpu").submit({.ntasks_per_tres = 2, .num_tasks = 1}).accepted());
}

TEST(RestrictInteractive, ZeroOrAWordForbidsBatchJobsOnly) {
  for (const std::string value : {"-", "0", "no", "-5", "inf", "10m"}) {
    const Site site = interactive_site("debug = " + value);
    EXPECT_FALSE(site.submit({.partition = "debug", .time_limit = 1}).accepted()) << value;
    EXPECT_TRUE(site.submit({.partition = "debug"}, JobKind::interactive).accepted());
  }
}

TEST(RestrictInteractive, WarnsOfWhatMayNotBeMeant) {
  const Site site = interactive_site("a = 1:00:00\nb = 2 hours\nc = 5\nc = -\nd = no");
  ASSERT_EQ(site.warnings.size(), 3U);
  EXPECT_TRUE(
      has(site.warnings[0], "interactive_partitions:1: '1:00:00' is read as \"no batch jobs\""));
  EXPECT_TRUE(has(site.warnings[1], ":2: '2 hours' is read as 2 minutes"));
  EXPECT_TRUE(has(site.warnings[2], ":4: c is listed twice"));
}

TEST(RestrictInteractive, NoTimeLimitMeansWhatSlurmWouldGive) {
  Site site = interactive_site("inter = 10");
  EXPECT_FALSE(site.submit({.partition = "inter"}).accepted()) << "unlimited is not zero";
  EXPECT_FALSE(site.submit({.partition = "inter", .time_limit = kUnlimited}).accepted());
  site.partition("inter").max_time = 10;
  EXPECT_TRUE(site.submit({.partition = "inter"}).accepted());
  site.partition("inter").max_time = 600;
  site.partition("inter").default_time = 10;
  EXPECT_TRUE(site.submit({.partition = "inter"}).accepted());
  EXPECT_FALSE(site.submit({.partition = "cpu,inter"}).accepted()) << "backfill gives MaxTime";
  site.partition("cpu").default_time = 60;
  EXPECT_FALSE(site.submit({.partition = "cpu,inter"}).accepted())
      << "the first partition's default sticks";
}

TEST(RestrictInteractive, AJobWithNoPartitionIsCheckedAgainstBothEntries) {
  EXPECT_FALSE(interactive_site("DEFAULT = 20\nnormal = 30").submit({.time_limit = 25}).accepted());
  EXPECT_FALSE(interactive_site("DEFAULT = 30\nnormal = 20").submit({.time_limit = 25}).accepted());
  const Site site = interactive_site("DEFAULT = 20");
  EXPECT_TRUE(site.submit({.partition = "normal", .time_limit = 25}).accepted());
  const Request::Update left{.before = {.partition = "normal", .time_limit = 10},
                             .submitted_without_partition = true};
  EXPECT_FALSE(site.update_with(left, {.time_limit = 25}).accepted());
  EXPECT_TRUE(site.update_with(left, {.partition = "cpu", .time_limit = 25}).accepted());
}

TEST(RestrictInteractive, AnOldJobMayShrinkButNotGrow) {
  const Site site = interactive_site("inter = 10\ndebug = -");
  for (const char* partition : {"inter", "debug"}) {
    EXPECT_TRUE(
        site.update({.partition = partition, .time_limit = 60}, {.time_limit = 30}).accepted());
    EXPECT_FALSE(
        site.update({.partition = partition, .time_limit = 60}, {.time_limit = 61}).accepted());
  }
}

TEST(GpuFeatures, AddsTheDefaultsThatAreLeftOut) {
  const Site site("- use: gpu_features");
  EXPECT_EQ(site.submit({}).job.features, "mig=off&gsp=off");
  EXPECT_EQ(site.submit({.features = "fast|mig=on"}).job.features, "fast|mig=on&gsp=off");
  EXPECT_EQ(site.submit({.features = "fast*2"}).job.features, "[fast*2]&mig=off&gsp=off");
  EXPECT_EQ(site.submit({.prefer = "fast"}).job.prefer, "fast&mig=off&gsp=off");
  EXPECT_EQ(
      site.update({.features = "a&mig=off", .partition = "gpu"}, {.features = ""}).job.features,
      "mig=off&gsp=off");
  EXPECT_EQ(site.update({.features = "old", .partition = "gpu"}, {.name = "x"}).job.features,
            "old");
  EXPECT_FALSE(Site("- {use: gpu_features, defaults: {}}").submit({}).job.features);
}

TEST(GpuFeatures, HoldsMigToOneNodeHoweverItIsAsked) {
  const Site site("- use: gpu_features");
  for (const JobSpec& job : {
           JobSpec{.features = "mig=on&gsp=off", .max_nodes = 2, .min_nodes = 2},
           JobSpec{.features = "[(a|mig=on)*2]", .max_nodes = 4, .min_nodes = 1},
           JobSpec{.prefer = "mig=on", .min_nodes = 2},
           JobSpec{.features = "mig=on", .num_tasks = 9},
           JobSpec{.features = "mig=on", .tres_per_job = "gres/gpu:5"},
       }) {
    EXPECT_EQ(site.submit(job).decision.refusal, Refusal::accounting_policy)
        << text_of(job.features);
  }
  const Result fits = site.submit({.features = "mig=on", .num_tasks = 8});
  EXPECT_TRUE(fits.accepted());
  EXPECT_EQ(fits.job.max_nodes, 1U);
  EXPECT_TRUE(site.submit({.features = "nomig=on", .min_nodes = 2}).accepted());
}

TEST(GpuFeatures, GspExemptsListedAccountsDefaultOnesToo) {
  Site site("- use: gpu_features");
  EXPECT_TRUE(site.submit({.features = "gsp=on", .max_nodes = 16, .min_nodes = 16}).accepted());
  EXPECT_FALSE(site.submit({.features = "gsp=on", .min_nodes = 17}).accepted());
  EXPECT_TRUE(site.submit({.account = "Admin", .features = "gsp=on", .min_nodes = 17}).accepted());
  site.context.defaults->account = "admin";
  EXPECT_TRUE(site.submit({.features = "gsp=on", .min_nodes = 17}).accepted());
}

TEST(GpuFeatures, SharpNeedsEveryPartitionListed) {
  const Site site("- use: gpu_features");
  EXPECT_TRUE(site.submit({.network = "sharp", .partition = "with-sharp,interactive"}).accepted());
  EXPECT_FALSE(site.submit({.network = "sharp", .partition = "with-sharp,gpu"}).accepted());
  EXPECT_FALSE(site.submit({.network = "x,SHARP"}).accepted());
}

TEST(Comments, AreAppendedAndCannotBeForged) {
  const Site site("- use: gpu_features\n- use: enrich_comments");
  EXPECT_EQ(
      site.submit(
              {.admin_comment = "old", .dependency = "afterok:1", .network = "ib", .req_switch = 2})
          .job.admin_comment,
      R"(old,network=ib; {"dependency":"afterok:1","network":"ib","switches":"2"})");
  EXPECT_EQ(site.submit({.network = R"(a","b":"c; {})"}).job.admin_comment,
            R"(network=a"%2C"b":"c%3B {}; {"network":"a\",\"b\":\"c; {}"})");
  EXPECT_FALSE(site.submit({}).job.admin_comment);
  EXPECT_FALSE(site.update({.network = "ib", .partition = "gpu"}, {.dependency = "singleton"})
                   .job.admin_comment);
  EXPECT_LT(site.submit({.dependency = std::string(100'000, '1')}).job.admin_comment->size(),
            5000U);
}

TEST(JobInfo, DoesNotShowHiddenPartitions) {
  Site site("- use: job_info");
  site.partition("gpu2").is_public = false;
  const std::string message = site.submit({.name = "a\nb"}).message();
  EXPECT_TRUE(has(message, R"(name = a\x0ab)"));
  EXPECT_TRUE(has(message, "partition gpu: "));
  EXPECT_FALSE(has(message, "gpu2"));
}

TEST(DefaultOutput, MakesAnyNameOneFileName) {
  const Site site("- use: default_output");
  EXPECT_EQ(site.submit({.name = "../a/%j\\\n\xFF\xC3\xA9"}).job.std_out,
            ".._a__j___\xC3\xA9-%j.out");
  EXPECT_LT(site.submit({.name = std::string(1000, 'x')}).job.std_err->size(), 200U);
  EXPECT_EQ(
      Site("- {use: default_output, pattern: '%x/%%x-%A'}").submit({.name = ".."}).job.std_out,
      "_/%%x-%A");
  EXPECT_FALSE(site.submit({.name = "a", .std_err = "e"}).job.std_out);
  EXPECT_FALSE(site.submit({.name = "a"}, JobKind::interactive).job.std_out);
  EXPECT_FALSE(site.submit({}).job.std_out);
}

TEST(AutoOnboard, MapsAGroupToEachOfItsAccounts) {
  const Site site("- use: auto_onboard",
                  {{"onboard_map", "# x\nb=Two\na = one\nb=three, one\nDomain Users=four"}});
  EXPECT_EQ(site.policy.needs.onboarding->accounts_for({"b", "c", "a", "Domain Users"}),
            (Strings{"two", "three", "one", "four"}));
  EXPECT_TRUE(
      has(policy_error("- use: auto_onboard", {{"onboard_map", "a=b\nc=d adminlevel=admin"}}),
          "onboard_map:2: "));
  EXPECT_TRUE(has(error_of([&] { site.policy.needs.onboarding->add("lab", {"a,root", "one"}); }),
                  "cannot take the name"));
}

TEST(AutoOnboard, DelaysOnlyAJobThatNeedsTheNewAccount) {
  Site site("- use: auto_onboard", {{"onboard_map", ""}});
  site.context.memberships = {{"physics", true}, {"chemistry", false}};
  const Result unaffected = site.submit({});
  EXPECT_EQ(unaffected.verdict(), "accept");
  EXPECT_EQ(unaffected.decision.steps[0].accounts_to_join, Strings{"chemistry"});
  EXPECT_EQ(site.submit({.account = "chemistry"}).verdict(), "retry");

  site.context.memberships[1].error = "no such account";
  EXPECT_TRUE(has(site.submit({.account = "chemistry"}).message(), "no such account"));
  EXPECT_EQ(site.submit({}).verdict(), "accept");
}

}  // namespace
}  // namespace steward::testing
