#include "core/model/field_text.h"
#include "policy/engine/record.h"
#include "support.h"

namespace steward::testing {
namespace {

Site denying(std::string_view condition) {
  return Site(fmt::format("- {{use: deny, when: {{{}}}}}", condition));
}

bool matches(std::string_view condition, JobSpec job) {
  return !denying(condition).submit(std::move(job)).accepted();
}

bool matches_at(std::string_view condition, std::string_view time) {
  Site site = denying(condition);
  site.context.time = *parse_date_and_time(time) * 1000;
  return !site.submit({}).accepted();
}

TEST(Conditions, EveryFieldIsAKeyAndCanBeRequiredOrForbidden) {
  for (const Field& field : job_fields()) {
    for (const std::string_view name : {field.name, field.usual_name()}) {
      EXPECT_EQ(policy_error(fmt::format("- {{use: limit, require: [{0}], forbid: [{0}]}}", name)),
                "");
      EXPECT_FALSE(
          has(policy_error(fmt::format("- {{use: deny, when: {{{}: 1}}}}", name)), "unknown key"));
    }
  }
}

TEST(Conditions, TextMatchesByNameGlobOrRegex) {
  EXPECT_TRUE(matches("name: my job", {.name = "my job"}));
  EXPECT_FALSE(matches("name: job", {.name = "my job"}));
  EXPECT_TRUE(matches("comment: '*urgent*'", {.comment = "very urgent/now"}));
  EXPECT_TRUE(matches("wckey: '/[0-9]{3}/'", {.wckey = "a123b"}));
  EXPECT_FALSE(matches("name: '/^[a-z]+-[0-9]+$/'", {.name = "proj-12\nmore"}));
  EXPECT_TRUE(matches("name: '/^bad.*$/'", {.name = "bad\n\xff"})) << "no byte hides from '.'";
  EXPECT_FALSE(matches("comment: '*'", {})) << "an unset field matches nothing";
  EXPECT_TRUE(matches("account: '/^PHY/'", {})) << "the default account, in any case";
}

TEST(Conditions, AListMatchesByAnyOfItsItems) {
  EXPECT_TRUE(matches("constraint: big", {.features = "[fast*2&big]|rack1"}));
  EXPECT_TRUE(matches("constraint: big", {.prefer = "big"}));
  EXPECT_FALSE(matches("constraint: big", {.features = "bigger"}));
  EXPECT_TRUE(matches("licenses: matlab", {.licenses = "ansys:2,Matlab@db:1"}));
  EXPECT_FALSE(matches("licenses: matlab", {.licenses = "matlab:0"}));
  EXPECT_TRUE(matches("nodelist: 'n[08-10]'", {.req_nodes = "n[01-09]"}));
  EXPECT_FALSE(matches("nodelist: 'n[10-12]'", {.req_nodes = "n[01-09]"}));
  EXPECT_TRUE(matches("container: /images", {.container = "/tmp/../images/a"}));
}

TEST(Conditions, FindAGpuTypeInEveryWayToAskForOne) {
  for (const JobSpec& job :
       {JobSpec{.tres_per_job = "gres/gpu:h100:1"}, JobSpec{.tres_per_node = "gres:gpu:H100"},
        JobSpec{.tres_per_socket = "gres/gpu:h100=2"},
        JobSpec{.tres_per_task = "cpu=2,gres/gpu:h100=1"}}) {
    EXPECT_TRUE(matches("gpu_type: h100", job));
    EXPECT_TRUE(matches("gres: gpu", job));
    EXPECT_FALSE(matches("gpu_type: a100", job));
  }
  EXPECT_FALSE(matches("gpu_type: '*'", {.tres_per_node = "gres/gpu:2"}));
  EXPECT_FALSE(matches("gres: gpu", {.tres_per_node = "gres/gpu:0"}));
}

TEST(Conditions, FlagsAndNumbers) {
  EXPECT_TRUE(matches("exclusive: true", {.shared = 0}));
  EXPECT_TRUE(matches("exclusive: true", {.shared = 2}))
      << "--exclusive=user takes whole nodes too";
  EXPECT_FALSE(matches("exclusive: node", {.shared = 2}));
  EXPECT_TRUE(matches("exclusive: no", {.shared = 1}));
  EXPECT_TRUE(matches("requeue: true", {})) << "Slurm's default";
  EXPECT_TRUE(matches("requeue: false", {.requeue = 0}));
  EXPECT_TRUE(matches("mail_type: all", {.mail_type = 0x70f}));
  EXPECT_FALSE(matches("mail_type: all", {.mail_type = 0x2}));
  EXPECT_TRUE(matches("mail_type: END", {.mail_type = 0x50f}));
  EXPECT_TRUE(matches("nice: {under: 0}", {.nice = kNiceOffset - 5}));
  EXPECT_TRUE(matches("nice: 0", {}));
}

TEST(Conditions, MatchTheTimeOfTheRequest) {
  constexpr std::string_view kTerm = "date: {from: 2027-01-10, to: 2027-04-30}";
  EXPECT_FALSE(matches_at(kTerm, "2027-01-09 23:59"));
  EXPECT_TRUE(matches_at(kTerm, "2027-01-10 00:00"));
  EXPECT_TRUE(matches_at(kTerm, "2027-04-30 23:59"));
  EXPECT_FALSE(matches_at(kTerm, "2027-05-01 00:00"));
  EXPECT_TRUE(matches_at("weekday: {from: fri, to: Monday}", "2027-01-10"));
  EXPECT_FALSE(matches_at("weekday: [sat, sun]", "2027-01-11"));
  EXPECT_TRUE(matches_at("hour: {from: 22, to: 6}", "2027-01-11 05:59"));
  EXPECT_FALSE(matches_at("hour: {from: 22, to: 6}", "2027-01-11 06:00"));
  EXPECT_TRUE(matches_at("hour: 9", "2027-01-11 09:59"));
}

TEST(Conditions, AnAccountCanIncludeItsSubAccountsAndTheRecordKeepsThem) {
  Site site = denying("account: {within: science}");
  site.context.lineages.ask = [](const std::string& account) {
    return account == "physics" ? Strings{"physics", "science", "root"} : Strings();
  };
  EXPECT_FALSE(site.submit({}).accepted());
  EXPECT_FALSE(site.submit({.account = "Science"}).accepted());
  EXPECT_TRUE(site.submit({.account = "arts"}).accepted());

  std::string line;
  policy::write_record({.context = site.context}, line);
  site.context = policy::read_record(line).context;
  EXPECT_EQ(site.submit({}).verdict(), "deny");
}

TEST(Conditions, AMistakeNamesItsLineAndTheNearestName) {
  for (const auto& [rule, message] : std::vector<std::pair<std::string, std::string>>{
           {"use: deny, when: {licences: x}", "did you mean 'licenses'?"},
           {"use: deny, when: {name: '/^(a/'}", "is not a regular expression: missing )"},
           {"use: deny, when: {name: '^a+$'}", "between slashes"},
           {"use: deny, when: {date: 2027-02-30}", "is not a date"},
           {"use: deny, when: {date: {from: 2027-02-02, to: 2027-02-01}}", "'to' is before 'from'"},
           {"use: deny, when: {weekday: wensday}", "did you mean 'wednesday'?"},
           {"use: deny, when: {hour: 25}", "is not a time of day"},
           {"use: deny, when: {mail_type: fial}", "did you mean 'fail'?"},
           {"use: limit, require: [coment]", "did you mean 'comment'?"},
           {"use: set, set: {requeu: true}", "did you mean 'requeue'?"},
           {"use: limit_user, max: {job: 2}", "did you mean 'jobs'?"}}) {
    const std::string error = policy_error("- {" + rule + "}");
    EXPECT_TRUE(has(error, "/etc/slurm/steward.yaml:3: "));
    EXPECT_TRUE(has(error, message));
  }
}

TEST(RequireAndForbid, HoldOnUpdatesButLeaveOldJobsChangeable) {
  const Site site(
      "- {use: limit, when: {partition: gpu}, require: [licenses], forbid: [nodelist]}");
  EXPECT_TRUE(
      has(site.submit({.partition = "gpu"}).message(), "must state its licenses. Add --licenses="));
  const JobSpec good{.licenses = "matlab", .partition = "gpu"};
  EXPECT_TRUE(site.submit(good).accepted());
  EXPECT_FALSE(site.update(good, {.licenses = ""}).accepted());
  EXPECT_FALSE(site.update(good, {.req_nodes = "n1"}).accepted());
  EXPECT_FALSE(site.update({.partition = "cpu"}, {.partition = "gpu"}).accepted());
  EXPECT_TRUE(site.update({.partition = "gpu", .req_nodes = "n1"}, {.name = "old"}).accepted());
}

TEST(Set, ForcesValuesAndSaysWhich) {
  const Site site("- {use: set, when: {partition: gpu}, set: {requeue: true, qos: low}}");
  const Result forced = site.submit({.partition = "gpu", .qos = "high", .requeue = 0});
  EXPECT_EQ(forced.job.qos, "low");
  EXPECT_EQ(forced.job.requeue, 1U);
  EXPECT_EQ(forced.message(),
            "note: A job in partition gpu gets requeue true (in place of false) and qos low (in "
            "place of high).");
  EXPECT_EQ(site.submit(forced.job).message(), "");
  EXPECT_EQ(site.update(forced.job, {.qos = "high"}).job.qos, "low");
  EXPECT_EQ(site.update({.partition = "cpu", .requeue = 0}, {.partition = "gpu"}).job.requeue, 1U);
  EXPECT_EQ(site.update({.partition = "gpu", .qos = "high"}, {.name = "old"}).job.qos, "high");
}

TEST(Set, RejectsAJobThatItCannotChange) {
  const Site site(R"(
- {use: set, when: {partition: gpu}, set: {nice: 100}}
- {use: route, when: {name: moved}, to: gpu})");
  EXPECT_TRUE(has(site.submit({.name = "moved"}).message(), "must have nice 100"));
  EXPECT_TRUE(
      has(site.update({.partition = "cpu"}, {.partition = "gpu"}).message(), "must have nice 100"));
}

}  // namespace
}  // namespace steward::testing
