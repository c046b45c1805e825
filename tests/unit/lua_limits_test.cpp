// Lua code that hangs, crashes or uses too much.
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

#include "lua_support.h"
#include "policy/lua/suspension.h"

namespace steward::testing {
namespace {

using namespace std::chrono_literals;
using policy::Outcome;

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

}  // namespace
}  // namespace steward::testing
