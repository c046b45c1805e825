#include "policy/lua_helper/serve.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "policy/lua_helper/limits.h"
#include "policy/lua_helper/state.h"
#include "slurm/lua/library.h"

namespace steward::policy::lua {
namespace {

State* running_state = nullptr;

/// This is not safe in a signal handler. But the process is lost anyway, and has a deadline.
void report_crash(int signal) {
  if (running_state != nullptr) running_state->report_position();
  raise(signal);
}

void handle_signals() {
  static std::array<char, size_t{256} << 10> spare_stack;
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = report_crash;
  action.sa_flags = static_cast<int>(SA_ONSTACK | SA_RESETHAND | SA_NODEFER);
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL})
    sigaction(signal, &action, nullptr);
  // A write to a command that has ended must only fail. Commands would inherit SIG_IGN.
  std::signal(SIGPIPE, [](int /*signal*/) {});
}

std::optional<std::string> read_source(const std::string& path, const Start& start, Link& link) {
  if (const auto known = start.sources.find(path); known != start.sources.end())
    return known->second;
  if (!start.asks_for_sources)
    return file_exists(path) ? Text(read_file(path, Settings::kLargestFile)) : std::nullopt;
  const Values bytes = link.ask({Question::Topic::source, path});
  return bytes.empty() ? Text() : std::get<std::string>(bytes.front());
}

void run_modules(State& state, RemoteRequest& request, Link& link) {
  const Run& run = request.run();
  for (size_t i = 0; i < run.modules.size(); ++i) {
    CallResult result = state.call(run.modules[i], request, run.is_new_request && i == 0);
    const bool goes_on = result.ending == Ending::returned && result.result == 0 &&
                         !request.needs_confirmation() && i + 1 < run.modules.size();
    result.goes_on = goes_on;
    std::fflush(nullptr);  // What a module has written must survive a later kill.
    link.send(std::move(result));
    if (!goes_on) return;
  }
}

}  // namespace

int serve(std::string_view expected_build) {
  if (expected_build != build_name()) return kOtherBuild;
  prctl(PR_SET_NAME, "steward-lua");
  close(kProgramFd);
  for (const int kept : {kSocketFd, kLifelineFd}) fcntl(kept, F_SETFD, FD_CLOEXEC);
  Link link{Fd(kSocketFd)};
  const std::optional<ToHelper> first = link.receive();
  if (!first) return 0;
  const auto& start = std::get<Start>(*first);
  slurm::give_scripts_cluster_name(start.cluster_name);
  limit_this_process(start.settings.memory);
  handle_signals();

  State state(start.settings, link);
  running_state = &state;
  Loaded loaded =
      state.load([&](const std::string& path) { return read_source(path, start, link); });
  const bool is_usable = loaded.failure.empty();
  std::fflush(nullptr);
  link.send(std::move(loaded));

  RemoteRequest request(link);
  while (std::optional<ToHelper> message = is_usable ? link.receive() : std::nullopt) {
    request.begin(std::get<Run>(std::move(*message)));
    run_modules(state, request, link);
  }
  running_state = nullptr;
  return 0;
}

}  // namespace steward::policy::lua
