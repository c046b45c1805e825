// Users' processes that belong to no job.
#include <syslog.h>

#include "core/config/config_files.h"
#include "node/health/arguments.h"
#include "node/health/processes.h"
#include "node/health/program.h"

namespace steward::health {
namespace {

bool is_exempt(Process& process, const Arguments& arguments) {
  const auto names = [&](char letter, const std::string& value) {
    return contains(split(join(arguments.values(letter), " "), " "), value);
  };
  return names('u', std::to_string(process.uid())) || names('p', std::to_string(process.pid())) ||
         (arguments.has('c') && (names('c', process.program()) || names('c', process.title()))) ||
         names('n', process.user()) ||
         contains(words_of("NHC_AUTH_USERS", "root nobody"), process.user());
}

void take_actions(Process& process, const std::string& message, const Strings& actions,
                  Call& call) {
  for (const std::string& action : actions) {
    if (action == "ignore") break;
    if (action == "die") throw Failure("{}", message);
    if (action == "kill" && call.may_act) process.kill();
    if (action == "syslog" && call.may_act)
      syslog(LOG_DAEMON | LOG_ERR, "%s", printable(message).c_str());
    if (call.warnings.size() < 10 && !contains(call.warnings, message))
      call.warnings.push_back(message);
  }
}

/// Takes NHC's actions, in their order, on each user's process that `is_stray`.
template <class IsStray>
void check_strays(Call& call, std::string_view fault, const IsStray& is_stray) {
  const Arguments arguments(call.words, "c:u:n:p:");
  const Strings actions = arguments.rest().empty() ? Strings{"die"} : arguments.rest();
  for (const std::string& action : actions) {
    if (!contains(Strings{"die", "log", "syslog", "kill", "ignore"}, action))
      throw Invalid("{} is not one of die, log, syslog, kill and ignore", excerpt(action));
  }
  call.arguments_are_valid();
  const uid_t last_system = last_system_uid();
  for (Process& process : processes()) {
    if (process.uid() <= last_system || !process.state().is_alive() ||
        is_exempt(process, arguments) || !is_stray(process))
      continue;
    if (!Process(process.pid()).state().is_alive()) continue;  // Its job has ended meanwhile.
    take_actions(process, fmt::format("{} {}", process.description(), fault), actions, call);
  }
}

/// If the controller does not answer, the result is unknown, and no user counts as unauthorised.
Strings users_with_jobs(Call& call) {
  call.allow(std::chrono::seconds(15), Status::unknown);
  const Strings command =
      words_of("SQUEUE_CMD", "squeue") +
      words_of("SQUEUE_NODE", "--all -w " + environment_or("SLURMD_NODENAME", "localhost")) +
      words_of("SQUEUE_FMT_ARGS", "--noheader -o %u");
  const ProgramResult ran = run(command, Keep::output);
  if (ran.code != 0) throw Error("{} returned {}", command[0], ran.code);
  const std::vector<std::string_view> names = split(ran.output, " \n");
  return {names.begin(), names.end()};
}

void check_unauthorized(Call& call) {
  std::optional<Strings> allowed;
  check_strays(call, "has no job here", [&](Process& process) {
    if (!allowed) allowed = users_with_jobs(call);
    return !contains(*allowed, process.user());
  });
}

void check_lineage(Call& call) {
  const Match daemon(environment_or("RM_DAEMON_MATCH", R"(/\bslurmstepd\b/)"));
  std::map<pid_t, Process*> by_pid;
  for (Process& process : processes()) by_pid[process.pid()] = &process;
  check_strays(call, "does not descend from a job", [&](Process& process) {
    if (daemon(process.program())) return false;
    Process* ancestor = &process;
    for (size_t steps = 0; steps < by_pid.size(); ++steps) {
      const pid_t parent = ancestor->state().parent;
      // If an ancestor has ended or is newer than the list, the lineage is unknown and the process
      // is accepted.
      if (parent == 0 || !by_pid.contains(parent))
        return parent == 0 && ancestor->state().is_alive();
      ancestor = by_pid[parent];
      if (daemon(ancestor->command())) return false;
    }
    return false;
  });
}

}  // namespace

extern const Family kUserChecks{
    {"check_ps_unauth_users", check_unauthorized},
    {"check_ps_userproc_lineage", check_lineage},
};

}  // namespace steward::health
