#include <thread>

#include "lua_support.h"
#include "policy/engine/record.h"

namespace steward::testing {
namespace {

using policy::Outcome;

Site with_script(const std::string& code, std::string_view keys = "timeout: 30s") {
  return Site(fmt::format("- {{use: lua, file: s.lua, {}}}", keys), {{"s.lua", code}});
}

TEST(Lua, EachModuleIsAStepAndTheFirstFailureEndsTheChain) {
  const Result result = with_modules({kAppend, kAppend, kReject, kAppend}).submit({});
  EXPECT_EQ(result.verdict(), "lua/c");
  EXPECT_EQ(result.decision.error_code, 2002);
  EXPECT_EQ(result.message(), "no");
  ASSERT_EQ(outcomes(result), (std::vector{Outcome::passed, Outcome::passed, Outcome::rejected}));
  EXPECT_EQ(result.decision.steps[1].edits.at(0).to, FieldValue("xx"));
  EXPECT_GT(result.decision.steps[1].nanoseconds, 0);
}

TEST(Lua, AModuleThatFailsLeavesNoEditsAndSkipsNothing) {
  for (const char* failure :
       {"error('oops')", "return true", "return {}", "os.exit(0)", "pcall(os.exit) return 0",
        "job_desc.time_limit = 'soon'", "job_desc.name = ('x'):rep(2000) return 0"}) {
    const std::string half =
        fmt::format("job_desc.comment = 'half' slurm.log_user('hi') {}", failure);
    const Result result =
        with_modules({kAppend, half, kAppend}, "timeout: 30s, on_error: accept").submit({});
    EXPECT_EQ(outcomes(result), (std::vector{Outcome::passed, Outcome::error, Outcome::passed}))
        << failure;
    EXPECT_EQ(result.job.comment, "xx") << failure;
    EXPECT_EQ(result.message(), "");
    EXPECT_EQ(with_modules({half, kAppend}).submit({}).verdict(), "lua/a") << failure;
  }
}

TEST(Lua, ErrorsNameFileAndLine) {
  for (const auto& [body, reason] : std::map<std::string, std::string>{
           {"return nil .. 'x'", "a.lua:2: attempt to concatenate"},
           {"error({})", "a.lua:2: raised a table"},
           {"error('bare', 0)", "a.lua:2: bare"},
           {"slurm.log_user('%d', {}) return 0", "a.lua:2: bad argument"},
           {"job_desc.qos = nil", "a.lua:2: job_desc.qos takes a string, not a nil value"},
           {"os.exit(1)", "a.lua:2: called os.exit"},
           {"local function f() return 1 + f() end f()", "a.lua:2: "},
           {"return slurm.NO_SUCH", "a.lua:1: slurm_job_submit returned a nil value"},
       }) {
    const std::string said = with_modules({body}).submit({}).decision.steps.at(0).reason;
    EXPECT_TRUE(said.starts_with("/etc/slurm/d/" + reason)) << said;
  }
}

TEST(Lua, NoValueAcceptsAndNilRefusesWithTheScriptsMessage) {
  EXPECT_EQ(with_modules({"job_desc.qos = 'low'"}).submit({}).job.qos, "low");
  EXPECT_TRUE(with_modules({"return"}).submit({}).accepted());
  const std::string misspelt = "slurm.log_user('Not here.') return slurm.NO_SUCH";
  const Result refused = with_modules({misspelt}, "timeout: 30s, on_error: accept").submit({});
  EXPECT_EQ(refused.verdict(), "lua/a");
  EXPECT_EQ(refused.message(), "Not here.");
  for (const std::string& body : {misspelt, std::string("return false")})
    EXPECT_TRUE(with_modules({body}, "timeout: 30s, on_nil: accept").submit({}).accepted());
}

TEST(Lua, AModuleThatFailsCanKeepItsEditsAsUnderSlurm) {
  const Result result = with_modules({"job_desc.comment = 'half' error('oops')", kAppend},
                                     "timeout: 30s, on_error: accept, edits_on_error: keep")
                            .submit({});
  EXPECT_EQ(outcomes(result), (std::vector{Outcome::error, Outcome::passed}));
  EXPECT_EQ(result.job.comment, "halfx");
}

TEST(Lua, AFieldReadsAsAssignedUnderEachOfItsNames) {
  const Site site =
      with_modules({"job_desc.shared = 0 job_desc.min_mem_per_node = 5 "
                    "job_desc.comment = job_desc.oversubscribe + job_desc.pn_min_memory == 5 and "
                    "'yes' or 'no'"});
  EXPECT_EQ(site.submit({}).job.comment, "yes");
  const Site texts = with_modules(
      {"job_desc.name = 'a' job_desc.wckey = 'b'", "job_desc.name = ''",
       "job_desc.gres = 'gpu:1' job_desc.tres_per_node = 'x'",
       "job_desc.comment = tostring(job_desc.name) .. job_desc.wckey .. job_desc.gres"});
  EXPECT_EQ(texts.submit({}).job.comment, "nilbx");
}

TEST(Lua, ShadowModulesSeeEachOthersEditsAndChangeNothing) {
  const Result result = with_modules({kAppend, "return job_desc.comment == 'x' and 2002", kAppend},
                                     "timeout: 30s, mode: shadow")
                            .submit({});
  EXPECT_TRUE(result.accepted());
  EXPECT_EQ(outcomes(result), (std::vector{Outcome::passed, Outcome::rejected, Outcome::skipped}));
  EXPECT_EQ(result.job.comment, std::nullopt);
}

TEST(Lua, WarnModeWarnsAndContinues) {
  const Result result =
      with_modules({kReject, "return 1", kAppend}, "timeout: 30s, mode: warn").submit({});
  EXPECT_TRUE(result.accepted());
  EXPECT_EQ(result.message(), "warning: no\nwarning: the submit rule lua/b would refuse this job");
  EXPECT_EQ(result.job.comment, "x");
}

TEST(Lua, SeesEarlierRulesAndIsJudgedByAll) {
  const std::string rules =
      "- {use: require_gpu, when: {partition: gpu}}\n- use: default_output\nLUA\n- {use: tpu, "
      "sizes: {pod: 4}}";
  const Site site =
      with_modules({"job_desc.comment = job_desc.std_out or '' job_desc.partition = job_desc.name "
                    "job_desc.min_nodes = 2 return 0"},
                   "timeout: 30s", rules);
  EXPECT_EQ(site.submit({.name = "gpu"}).verdict(), "require_gpu");
  const Result scaled = site.submit({.name = "pod", .partition = "nickname"});
  EXPECT_EQ(scaled.job.min_nodes, 8);
  EXPECT_EQ(site.submit({.name = "cpu"}).job.comment, "cpu-%j.out");
  EXPECT_TRUE(has(site.submit({.name = "nosuch"}).message(), "invalid partition"));
}

TEST(Lua, APartitionThatAShadowRuleAddsDoesNotRunItAgain) {
  const Result result =
      with_modules({"if seen then return 1 end seen = true " + std::string(kAppend)},
                   "timeout: 30s",
                   "LUA\n- {use: add_partitions, partitions: [gpu], mode: shadow}\n"
                   "- {use: set, set: {requeue: true}}")
          .submit({});
  EXPECT_TRUE(result.accepted());
  EXPECT_EQ(result.job.partition, std::nullopt);
}

TEST(Lua, NoLaterRuleLetsAJobBypassIt) {
  const std::string bans_gpu =
      std::string("if job_desc.partition:find('gpu') then return 1 end ") + kAppend;
  const std::string adder = "LUA\n- {use: add_partitions, partitions: [gpu, debug]}";
  const Result result =
      with_modules({bans_gpu}, "timeout: 30s", adder).submit({.partition = "cpu"});
  EXPECT_EQ(result.job.partition, "cpu,debug");
  EXPECT_EQ(result.job.comment, "x");
  EXPECT_EQ(with_modules({"error('x')", bans_gpu}, "timeout: 30s, on_error: accept", adder)
                .submit({.partition = "cpu"})
                .job.partition,
            "cpu,debug");
  EXPECT_EQ(with_modules({kReject}, "timeout: 30s, when: {partition: gpu}", adder)
                .submit({.partition = "cpu"})
                .job.partition,
            "cpu,debug");
}

TEST(Lua, AnUpdateIsSeenAsSentAndItsEditsAreJudgedAsAWholeJob) {
  const Site site = with_modules(
      {"if job_desc.account then return 1 end job_desc.partition = job_desc.name or '' return 0"},
      "timeout: 30s", "LUA\n- {use: require_gpu, when: {partition: gpu}}");
  const JobSpec job{.account = "a", .partition = "cpu"};
  EXPECT_EQ(site.update(job, {.name = "gpu"}).verdict(), "require_gpu");
  EXPECT_EQ(site.update(job, {.partition = "gpu"}).job.partition, "cpu") << "it took the move back";
}

TEST(Lua, ItsRejectionsApplyToOperatorsButNotItsErrors) {
  for (const auto& [body, verdict] : {std::pair{kReject, "lua/a"}, {"error('x')", "accept"}}) {
    Site site = with_modules({body}, "timeout: 30s", "- use: require_account\nLUA");
    site.context.sender_is_operator = true;
    EXPECT_EQ(site.update({.account = "a"}, {.account = ""}).verdict(), verdict);
  }
}

TEST(Lua, WhatIsNotKnownYetMeansRetryWhateverItCatches) {
  Site site =
      with_modules({"pcall(function() return job_desc.name and job_desc.user_name end) return 0"},
                   "timeout: 30s, on_error: accept");
  site.context.user = nullptr;
  EXPECT_EQ(site.submit({.name = "x"}).verdict(), "retry");
  EXPECT_EQ(site.submit({}).verdict(), "accept");
}

TEST(Lua, UnsetMemoryStaysUnset) {
  const Site site = with_modules({"job_desc.pn_min_memory = slurm.NO_VAL64 return 0"});
  EXPECT_EQ(site.submit({.min_mem_per_node = 5}).job, JobSpec());
}

TEST(Lua, TablesKeptFromAnEarlierCallAreSafe) {
  const Site site = with_modules({"kept = kept or job_desc kept.comment = kept.name return 0"});
  EXPECT_EQ(site.submit({.name = "one"}).job.comment, "one");
  EXPECT_EQ(site.submit({.name = "two"}).job.comment, "two");
}

TEST(Lua, OverlappingCallsKeepToTheirOwnJobs) {
  const Site site = with_modules({"job_desc.comment = job_desc.name return 0"});
  std::vector<std::jthread> callers;
  for (const char* name : {"a", "b", "c", "d"}) {
    callers.emplace_back([&site, name] {
      for (int i = 0; i < 300; ++i) ASSERT_EQ(site.submit({.name = name}).job.comment, name);
    });
  }
}

TEST(Lua, JsonSurvivesARoundTrip) {
  const Site site = with_modules(
      {"job_desc.comment = slurm.to_json(slurm.from_json(job_desc.comment)) return 0"});
  const std::string json = R"([1,-2.5,"a\"",{"k":[true]},[]])";
  EXPECT_EQ(site.submit({.comment = json}).job.comment, json);
  EXPECT_TRUE(has(site.submit({.comment = "{"}).message(), "a.lua:2: not JSON"));
  EXPECT_TRUE(has(site.submit({.comment = std::string(100, '[') + std::string(100, ']')}).message(),
                  "not JSON"));
  EXPECT_TRUE(has(with_modules({"local t = {} t.t = t slurm.to_json(t)"}).submit({}).message(),
                  "nested deeper"));
}

TEST(Lua, TheLogHasAssignmentsButNoScript) {
  const Site site =
      with_modules({"job_desc.script = 'secret' job_desc.nice = 5 return 0", "return -1"});
  std::string line;
  policy::write_record({{}, site.context, site.submit({}).decision}, line);
  EXPECT_FALSE(has(line, "secret"));
  const policy::Decision read = policy::read_record(line).decision;
  EXPECT_EQ(read.error_code, -1);
  EXPECT_EQ(read.steps.at(0).assignments.at(0).field, "script");
  EXPECT_EQ(read.steps.at(0).assignments.at(1).to, ScriptValue(5.0));
}

TEST(LuaLoading, MistakesNameFileAndLine) {
  const auto error = [](const std::string& code) { return error_of([&] { with_script(code); }); };
  EXPECT_TRUE(has(error("\nif then"), "/etc/slurm/s.lua:2:"));
  EXPECT_TRUE(has(error("\n\nerror('x')"), "/etc/slurm/s.lua:3: x"));
  EXPECT_TRUE(has(error("require 'nosuch'"), "s.lua:1: module 'nosuch' not found in package.path"));
  EXPECT_TRUE(has(error("os.exit()"), "s.lua:1: called os.exit"));
  EXPECT_TRUE(has(error("\nos.execute('kill -ABRT $PPID')"), "s.lua:2: Lua's process crashed"));
  EXPECT_TRUE(has(error("return -1"), "returned -1 when it was loaded"));
  EXPECT_TRUE(has(error("x = 1"), "steward.yaml:3: /etc/slurm/s.lua has neither"));
  EXPECT_TRUE(has(error("require 'steward'"), "this script loads Steward"));
  EXPECT_TRUE(has(policy_error("- use: lua"), "either 'directory' or 'file'"));
  EXPECT_TRUE(has(policy_error("- {use: lua, file: s, timeout: 500}"), "needs a unit"));
  EXPECT_TRUE(has(policy_error("- {use: lua, file: s, memory: lots}"), "a size such as"));
}

TEST(LuaLoading, AByteOrderMarkAndShebangAreIgnoredAndOtherBytesKept) {
  const std::string code = "function slurm_job_submit(j)\r\n j.name = '\xe9\xc2\xa0' return 0 end";
  for (const char* start : {"", "\xEF\xBB\xBF", "#!/usr/bin/lua\r\n", "\xEF\xBB\xBF#!lua\n"})
    EXPECT_EQ(with_script(start + code).submit({}).job.name, "\xe9\xc2\xa0");
}

TEST(LuaLoading, ModulesShareOneStateAndLoadOnce) {
  const Site site(
      "- {use: lua, directory: d, timeout: 30s}",
      {{"d/", ".hidden.lua/README/a.lua/b.lua/c.lua/d.lua"},
       {"d/a.lua", "return {slurm_job_modify = require('b').slurm_job_modify}"},
       {"d/b.lua", "loads = (loads or 0) + 1 " + module("job_desc.min_nodes = loads return 0")},
       {"d/c.lua", "function slurm_job_submit(j) j.name = 'whole' return 0 end"},
       {"d/d.lua", "return {}"}});
  const Result result = site.submit({});
  EXPECT_EQ(result.job, (JobSpec{.name = "whole", .min_nodes = 1}));
  EXPECT_EQ(outcomes(result),
            (std::vector{Outcome::skipped, Outcome::passed, Outcome::passed, Outcome::skipped}));
  EXPECT_TRUE(
      contains(site.warnings, "/etc/slurm/d/c.lua has no slurm_job_modify, so updates skip it"));
}

}  // namespace
}  // namespace steward::testing
