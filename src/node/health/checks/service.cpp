// Processes that must, or must not, be running.
#include <thread>

#include "core/base/shell_words.h"
#include "node/health/arguments.h"
#include "node/health/processes.h"

namespace steward::health {
namespace {

std::string owned_by(const std::string& owner) { return owner.empty() ? "" : " as " + owner; }

/// `sshd: root@pts/0` or `sshd: alice [priv]`, which goes on after the daemon has died.
bool is_login_session(Process& process) {
  return process.program() == "sshd:" && process.command().find("[listener]") == std::string::npos;
}

class Service {
 public:
  explicit Service(Call& call)
      : call_(call),
        arguments_(call.words, "0E:SVcd:e:fkm:rsu:v"),
        name_(join(arguments_.rest(), " ")) {
    if (name_.empty()) throw Invalid("no service is given");
  }

  void check() {
    const Match command(arguments_.value('m', '*' + arguments_.value('d', name_)));
    const bool is_unwanted = arguments_.has('s') || arguments_.has('k') || arguments_.has('E');
    const OwnerMatch owner(arguments_.value('u'));
    const bool goes_by_name = !arguments_.has('m') && !arguments_.has('f');
    call_.arguments_are_valid();
    for (Process& process : processes()) {
      if (!process.matches(command, arguments_.has('f')) || !owner(process)) continue;
      if (!is_unwanted && goes_by_name && is_login_session(process)) continue;
      if (!is_unwanted) return;
      end(process);
      if (!arguments_.has('k') || !is_verified()) return;
    }
    // A script's first word is its interpreter, and a kernel thread's is in brackets.
    const auto has_the_name = [&](Process& process) {
      return process.state().is_alive() && command.finds(process.state().name) && owner(process) &&
             !is_login_session(process);
    };
    if (!is_unwanted && !(goes_by_name && std::ranges::any_of(processes(), has_the_name))) start();
  }

 private:
  bool is_verified() const { return call_.may_act && (arguments_.has('v') || arguments_.has('V')); }
  std::string service(std::string_view verb) const {
    return fmt::format("/sbin/service {} {}", shell_quoted(name_), verb);
  }

  /// The check passes only if the repair was verified.
  void conclude(const std::string& message, bool is_repaired) {
    call_.fail_unless(arguments_.has('0') || is_repaired,
                      message + (is_repaired ? "; this has been repaired" : ""));
  }

  void start() {
    std::string command = arguments_.value('e');
    if (arguments_.has('c'))
      command = fmt::format("{}; sleep 2; {}", service("stop"), service("start"));
    if (arguments_.has('r')) command = service("restart");
    if (arguments_.has('S')) command = service("start");
    const bool is_repaired = !command.empty() && call_.act(command, is_verified()) == 0 &&
                             is_verified() &&
                             (!arguments_.has('V') || call_.act(service("status"), true) == 0);
    conclude(fmt::format("{} is not running{}", name_, owned_by(arguments_.value('u'))),
             is_repaired);
  }

  void end(Process& process) {
    const std::string message = fmt::format("{} is running: {}", name_, process.description());
    bool has_worked = false;
    if (!arguments_.has('k')) {
      has_worked = call_.act(arguments_.has('s') ? service("stop") : arguments_.value('E'),
                             is_verified()) == 0;
    } else if (call_.may_act) {
      has_worked = process.kill();
    }
    if (has_worked && arguments_.has('V')) has_worked = is_soon_gone(process);
    conclude(message, has_worked && is_verified());
  }

  static bool is_soon_gone(const Process& process) {
    for (int tries = 0; tries < 100; ++tries, std::this_thread::sleep_for(Milliseconds(10))) {
      if (!Process(process.pid()).state().is_alive()) return true;
    }
    return false;
  }

  Call& call_;
  Arguments arguments_;
  std::string name_;
};

/// For NHC's two older checks: the text is anywhere in the command line.
Process* find_command(const Call& call, const Arguments& arguments) {
  const Match command(
      fmt::format("*{}{}{}*", arguments[0], arguments[2].empty() ? "" : " ", arguments[2]));
  const OwnerMatch owner(arguments[1]);
  call.arguments_are_valid();
  const auto found = std::ranges::find_if(
      processes(), [&](Process& process) { return command(process.command()) && owner(process); });
  return found == processes().end() ? nullptr : &*found;
}

void check_daemon(Call& call) {
  const Arguments arguments(call.words, 1, 3, "COMMAND [OWNER] [ARGUMENTS]");
  if (find_command(call, arguments) == nullptr)
    throw Failure("{} is not running{}", arguments[0], owned_by(arguments[1]));
}

void check_blacklist(Call& call) {
  const Arguments arguments(call.words, 1, 3, "COMMAND [OWNER] [ARGUMENTS]");
  if (Process* found = find_command(call, arguments))
    throw Failure("{} is running: {}", arguments[0], found->description());
}

}  // namespace

extern const Family kServiceChecks{
    {"check_ps_blacklist", check_blacklist},
    {"check_ps_daemon", check_daemon},
    {"check_ps_service", [](Call& call) { Service(call).check(); }},
};

}  // namespace steward::health
