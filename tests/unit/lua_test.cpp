#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include <future>
#include "policy/engine/record.h"
#include "policy/lua/suspension.h"
#include "support.h"

namespace steward::testing {
namespace {

using namespace std::chrono_literals;
using policy::Outcome;

/// A module whose function for both submissions and updates has this body, on its second line.
std::string module(std::string_view body) {
  return fmt::format(
      "local function run(job_desc, part_list)\n{}\nend\n"
      "return {{slurm_job_submit = run, slurm_job_modify = run}}",
      body);
}

/// Modules a, b, c... in a directory, between whatever `rules` has around "LUA". Tests that are not
/// about time get plenty, as the machine may be busy.
Site with_modules(const Strings& bodies, std::string_view keys = "timeout: 30s",
                  std::string rules = "LUA") {
  ConfigFiles::Contents files;
  for (char name = 'a'; const std::string& body : bodies) {
    files[fmt::format("d/{}.lua", name)] = module(body);
    files["d/"] += fmt::format("{}.lua/", name++);
  }
  rules.replace(rules.find("LUA"), 3, fmt::format("- {{use: lua, directory: d, {}}}", keys));
  return Site(rules, files);
}

Site with_script(const std::string& code, std::string_view keys = "timeout: 30s") {
  return Site(fmt::format("- {{use: lua, file: s.lua, {}}}", keys), {{"s.lua", code}});
}

std::vector<Outcome> outcomes(const Result& result) {
  std::vector<Outcome> all;
  all.reserve(result.decision.steps.size());
  for (const policy::Step& step : result.decision.steps) all.push_back(step.outcome);
  return all;
}

/// The child processes that run Lua, including those that have ended and are not yet collected.
std::vector<pid_t> lua_helpers() {
  std::vector<pid_t> helpers;
  for (const std::string& pid : list_directory("/proc", 1'000'000)) {
    std::string status;
    if (!parse_number(pid) ||
        !error_of([&] { status = read_file("/proc/" + pid + "/status", 99'999); }).empty())
      continue;
    if (has(status, "Name:\tsteward-lua\n") && has(status, fmt::format("PPid:\t{}\n", getpid())))
      helpers.push_back(std::stoi(pid));
  }
  return helpers;
}

constexpr const char* kAppend = "job_desc.comment = (job_desc.comment or '') .. 'x' return 0";
constexpr const char* kReject = "slurm.log_user('no') return 2002";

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

TEST(Lua, JobsThatArriveTogetherAllGetAnAnswer) {
  const Site site = with_modules({"os.execute('sleep 0.2') return 0"}, "timeout: 2s");
  std::vector<std::future<Result>> results(12);
  for (auto& result : results)
    result = std::async(std::launch::async, [&] { return site.submit({}); });
  for (auto& result : results) EXPECT_EQ(result.get().verdict(), "accept");
}

TEST(Lua, NoLoopOutlastsTheTimeoutOrSkipsALaterModule) {
  for (const char* endless : {
           "while true do end",
           "while true do pcall(function() while true do end end) end",
           "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
           "os.execute('sleep 600')",
           "io.popen('sleep 600'):read('*a')",
           "io.popen('sleep 600', 'w'):close()",
           "debug.sethook() while true do end",
           "('a'):rep(99):find(('a*'):rep(20) .. 'b')",
           "while true do slurm.log_user('again') end",
           "os.execute('kill -STOP $PPID')",
       }) {
    const Site site = with_modules({endless, kReject}, "timeout: 200ms, on_error: accept");
    Result result;
    // On a busy machine the second module may have to be tried again.
    ASSERT_TRUE(eventually([&] { return (result = site.submit({})).verdict() == "lua/b"; }))
        << endless;
    EXPECT_EQ(result.decision.steps[0].outcome, Outcome::error);
  }
  EXPECT_TRUE(eventually([] { return lua_helpers().empty(); }));
}

TEST(Lua, ATimeoutEndsTheCommandAndSaysWhere) {
  const TemporaryDirectory directory;
  const Site site =
      with_modules({fmt::format("os.execute('sleep 600 & echo $! >{}; wait')", directory / "pid")},
                   "timeout: 1s");
  EXPECT_TRUE(has(site.submit({}).message(), "/etc/slurm/d/a.lua:2: timed out after"));
  const std::string status = fmt::format("/proc/{}/status", trim(read_file(directory / "pid", 99)));
  EXPECT_TRUE(eventually([&] {
    return !error_of([&] {
              if (has(read_file(status, 9999), "zombie")) throw Error("ended");
            }).empty();
  }));
}

TEST(Lua, ABlockedReadDelaysNoOtherJob) {
  const TemporaryDirectory directory;
  ASSERT_EQ(mkfifo((directory / "fifo").c_str(), 0600), 0);
  const Site site = with_modules(
      {fmt::format("if job_desc.name then io.open('{}') job_desc.comment = 'late' end return 0",
                   directory / "fifo")},
      "timeout: 300ms");
  EXPECT_TRUE(has(site.submit({.name = "blocks"}).message(), "timed out"));
  EXPECT_TRUE(eventually([&] { return site.submit({}).accepted(); }));
  EXPECT_TRUE(eventually([] { return lua_helpers().size() == 1; }));
}

TEST(Lua, RunawayMemoryEndsAtTheLimitAndIsGivenBack) {
  const Site site = with_modules({"if not job_desc.name then return hoard and 1 or 0 end "
                                  "hoard = {} while true do hoard[#hoard + 1] = {} end"},
                                 "timeout: 30s, memory: 8M");
  EXPECT_TRUE(
      has(site.submit({.name = "x"}).message(), "a.lua:2: out of memory at the limit of 8 MiB"));
  EXPECT_TRUE(site.submit({}).accepted());
}

TEST(Lua, MessagesAreLimitedAndKeepOnlyColours) {
  const Result flood =
      with_modules({"for i = 1, 1e5 do slurm.log_user('line') end return 0"}).submit({});
  EXPECT_LT(flood.message().size(), 66'000);
  EXPECT_TRUE(flood.message().ends_with("(cut at the limit of 64 KiB)"));
  EXPECT_EQ(with_modules({R"(slurm.user_msg('\27[31ma\t\27[2J\7') return 0)"}).submit({}).message(),
            "\x1b[31ma\t\\x1b[2J\\x07");
}

TEST(Lua, RepeatedTimeoutsSuspendTheModuleForThatUser) {
  const Site site =
      with_modules({"while job_desc.name do end return 0"}, "timeout: 200ms, suspend_for: 1h");
  EXPECT_TRUE(eventually([&] { return has(site.submit({.name = "x"}).message(), "suspended"); }));
  EXPECT_TRUE(has(site.submit({}).message(), "suspended"));
  EXPECT_TRUE(eventually([&] { return site.decide({.owner = 7, .sender = 7}).accepted(); }));
}

TEST(Lua, AHungModuleIsSuspendedInASteadyQueue) {
  const Site site = with_modules({"while true do end"}, "timeout: 200ms, suspend_for: 1h");
  std::vector<std::jthread> callers(8);
  for (int i = 0; i < 8; ++i) {
    callers[i] = std::jthread([&site, i] {
      std::this_thread::sleep_for(25ms * i);  // So that each arrives while another is running.
      EXPECT_TRUE(eventually([&] { return has(site.submit({}).message(), "suspended"); }));
    });
  }
}

TEST(Lua, AModuleThatCannotBeLoadedAgainFailsAloneAndComesBack) {
  for (const char* failure : {"error('gone')", "os.execute('sleep 600')"}) {
    const TemporaryDirectory directory;
    const Site site(
        "- {use: lua, directory: d, timeout: 200ms, suspend_for: 1s, on_error: accept}",
        {{"d/", "a.lua/b.lua"},
         {"d/a.lua", fmt::format("if io.open('{}') then {} end ", directory / "down", failure) +
                         module("while job_desc.name do end return 0")},
         {"d/b.lua", module(kReject)}});
    write_file(directory / "down", "");
    EXPECT_FALSE(site.submit({.name = "hangs"}).accepted());
    const auto first_step = [&] {
      const Result result = site.submit({});
      EXPECT_FALSE(result.accepted());
      return result.verdict() == "lua/b" ? result.decision.steps[0] : policy::Step();
    };
    EXPECT_TRUE(eventually([&] {
      return has(first_step().reason, "could not be loaded again: /etc/slurm/d/a.lua:1");
    }));
    unlink((directory / "down").c_str());
    EXPECT_TRUE(eventually([&] { return first_step().outcome == Outcome::passed; }));
  }
}

TEST(Lua, ATimeoutIsNotRepeatedWithoutAnAddedPartition) {
  const Site site =
      with_modules({"while job_desc.partition ~= 'cpu' do end return 0"}, "timeout: 200ms",
                   "- {use: add_partitions, partitions: [gpu]}\nLUA");
  EXPECT_TRUE(
      eventually([&] { return has(site.submit({.partition = "cpu"}).message(), "timed out"); }));
}

TEST(Suspension, AFewUsersSuspendAModuleOnlyForThemselves) {
  policy::lua::Suspension suspension(60s);
  const auto now = Clock::now();
  for (uint32_t failure = 0; failure < 9 * 3; ++failure) {
    EXPECT_FALSE(suspension.is_suspended_for(failure / 3, now));
    suspension.add_failure(failure / 3, now);
  }
  EXPECT_TRUE(suspension.is_suspended_for(1, now + 59s));
  EXPECT_FALSE(suspension.is_suspended_for(100, now + 59s));
  EXPECT_FALSE(suspension.is_suspended_for(1, now + 60s));
}

TEST(Suspension, IsForEveryoneOnlyIfTheModuleWorksForNobody) {
  const auto now = Clock::now();
  for (const bool works_for_some : {false, true}) {
    policy::lua::Suspension suspension(60s);
    for (uint32_t uid = 1; uid <= 10; ++uid) {
      suspension.add_failure(uid, now);
      if (works_for_some && uid == 5) suspension.add_success();
    }
    EXPECT_TRUE(suspension.is_suspended_for(1, now));
    EXPECT_EQ(suspension.is_suspended_for(100, now), !works_for_some);
  }
}

TEST(Lua, ACrashFailsOnlyItsModule) {
  for (const auto& [body, reason] : std::map<std::string, std::string>{
           {"os.execute('kill -SEGV $PPID')", "b.lua:2: Lua's process crashed with SIGSEGV"},
           {"os.execute('kill -KILL $PPID')", "b.lua:2: Lua's process was killed by SIGKILL"},
       }) {
    const Result result =
        with_modules({kAppend, body, kAppend}, "timeout: 30s, on_error: accept").submit({});
    EXPECT_EQ(outcomes(result), (std::vector{Outcome::passed, Outcome::error, Outcome::passed}));
    EXPECT_TRUE(has(result.decision.steps[1].reason, reason));
    EXPECT_EQ(result.job.comment, "xx");
  }
}

TEST(Lua, AHelperThatIsKilledWhileIdleCostsNoJob) {
  const Site site = with_modules({kAppend});
  ASSERT_TRUE(eventually([] { return lua_helpers().size() == 1; }));
  const pid_t helper = lua_helpers().front();
  kill(helper, SIGKILL);
  siginfo_t end{};
  waitid(P_PID, static_cast<id_t>(helper), &end, WEXITED | WNOWAIT);
  EXPECT_EQ(site.submit({}).job.comment, "x");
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
