#include "node/health/bash.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "core/base/shell_words.h"
#include "core/config/config_files.h"
#include "core/os/fork.h"
#include "core/os/process.h"
#include "node/health/hardware.h"
#include "node/health/plain_words.h"
#include "node/health/program.h"

namespace steward::health {
namespace {

using namespace std::string_view_literals;

/// All other commands come through standard input, so that a check's `pgrep -f` cannot match them.
constexpr const char* kLoop = R"(while IFS= read -rd '' _c; do eval "$_c" </dev/null; done)";

// A line's results are mixed into its output, each as a tag and a text between null bytes.
// Descriptor 253 is used because scripts often use the low descriptors and 200.
constexpr std::string_view kPrelude = R"sh(set -f; exec 253>&1
steward_say() { printf '\0steward-%s\0 %s\0' "$1" "$2" >&253; }
steward_say_variables() {
  local IFS=$'\n' steward_name steward_value
  for steward_name in $(compgen -e); do
    steward_value=${!steward_name}
    ((${#steward_value} < 16384)) || export -n "$steward_name"
  done
  steward_say variables; /usr/bin/env -0 >&253; steward_say end
}
die() { (($# > 1)) && shift; steward_say failed "$*"; steward_say_variables; exit 1; }
log() { :; }; vlog() { :; }; dbg() { :; }; oecho() { :; }; eecho() { :; }; vecho() { :; }
syslog() { logger -p daemon.err -t steward -- "$*"; }; syslog_flush() { :; }
nhcmain_watchdog_timer() { :; }
command_not_found_handle() {
  case $1 in
    check_*) steward_say missing "there is no check $1" ;;
    nhc_*) steward_say missing "$1 needs NHC's own scripts in $INCDIR" ;;
    *) steward_say not-found "$1" ;;
  esac
  echo "$1: command not found" >&2; return 127
}
steward_check() {
  local said
  said=$("${steward_command[@]}" "$@" 2>&1)
  case $? in
    0) [[ -z $said ]] || steward_say warning "$said"; return 0 ;;
    1) die 1 "$said" ;;
    2) if [[ $said == *': there is no command '* ]]; then steward_say missing "$said"
       else steward_say invalid "$said"; fi; exit 1 ;;
    *) steward_say unknown "$said"; exit 1 ;;
  esac
}
steward_is_target() {
  local target=${1#!} found=0 i command
  for i in "${!NHC_MCHECK_DELIM[@]}"; do
    [[ ${target:0:1}${target: -1} == "${NHC_MCHECK_DELIM[i]:0:1}${NHC_MCHECK_DELIM[i]: -1}" ]] || continue
    command=${NHC_MCHECK_COMMAND[i]//%h/'"$HOSTNAME"'}
    (eval "${command//%m/'"${target:1:-1}"'}") || found=1
    [[ $1 == '!'* ]] && return $((!found))
    return $found
  done
  steward_say invalid "no NHC_MCHECK_DELIM fits the target $1"; exit 1
}
mcheck() { "${steward_command[@]}" mcheck "$@" >/dev/null 2>&1; }
steward_can_read() { eval "steward_syntax() { $CHECK
}" || ! steward_say invalid 'bash cannot read this line'; }
)sh";

constexpr std::string_view kDone = "\0steward-done\0 \0"sv;

/// Bash sets these by itself.
bool is_set_by_bash(std::string_view variable) {
  return contains(Strings{"_", "SHLVL", "PWD", "OLDPWD", "CHECK", "OPTARG", "OPTIND", "IFS"},
                  variable.substr(0, variable.find('=')));
}

/// The definitions of such a line are exported, so that built-in checks and a later shell also see
/// them.
bool only_defines(std::string_view check) {
  return is_assignment(check) || check.starts_with(". ") || check.starts_with("source ") ||
         check.starts_with("function ") || check.substr(0, check.find(' ')).ends_with("()");
}

/// The last line of the output, without the line number that bash adds for our own wrapper.
std::string error_suffix(std::string_view output) {
  std::string words = last_line_suffix(output);
  if (words.starts_with(": nhc: line ")) words.erase(0, words.find(':', ": nhc: line "sv.size()));
  return words;
}

struct Answer {
  Result result;
  std::optional<int> code;
  std::string output;
  bool has_read_scripts = false;
  std::optional<Strings> variables;
  Strings not_found;  ///< Missing commands. The line may work without them.

  explicit Answer(std::string_view text) {
    const std::vector<std::string_view> items = split(text, "\0"sv);
    for (auto item = items.begin(); item != items.end(); ++item) {
      if (!item->starts_with("steward-") || item + 1 == items.end()) {
        output += *item;
        continue;
      }
      const std::string_view mark = item->substr(item->find('-') + 1);
      const std::string_view said = trim(*++item);
      const auto status =
          static_cast<Status>(std::ranges::find(kStatusNames, mark) - kStatusNames.begin());
      // A failure that follows a missing or invalid check is only a consequence of that error.
      if (result.status != Status::invalid &&
          (status == Status::skipped || (status <= Status::failed && status > result.status)))
        result = {status, std::string(said)};
      if (mark == "missing") result = {Status::invalid, std::string(said), true};
      has_read_scripts |= mark == "started";
      if (mark == "not-found") not_found.emplace_back(said);
      if (mark == "code") code = static_cast<int>(parse_number(said).value_or(1));
      if (mark != "variables") continue;
      const auto end = std::find(item, items.end(), "steward-end");
      variables.emplace(item + 1, end);
      std::erase_if(*variables, is_set_by_bash);
      item = end - 1;
    }
  }

  /// A message about the missing command that made the line fail, if there is one. A command does
  /// not count if only a site's function tried it and then continued.
  std::optional<std::string> missing_command(std::string_view line, int exit_code) const {
    const std::vector<std::string_view> words = split(line, " ;&|()`\"'");
    for (const std::string& name : not_found) {
      if (exit_code == ProgramResult::kNotFound || contains(words, name))
        return MissingCommand(name).what();
    }
    // Bash calls no handler for a command with a slash in it.
    if (exit_code != ProgramResult::kNotFound) return std::nullopt;
    return "a command does not exist" + error_suffix(output);
  }
};

}  // namespace

/// The shell gets up to a second for its EXIT trap.
Bash::~Bash() {
  commands_ = Fd();
  for (int tries = 0; pid_ != 0 && tries < 1000 && waitpid(pid_, nullptr, WNOHANG) == 0; ++tries)
    poll(nullptr, 0, 1);
}

/// Starts the shell, and returns the commands that initialise it.
std::string Bash::start() {
  auto [commands, input] = connected_sockets();
  auto [answers, output] = Pipe::open();
  commands_ = std::move(commands);
  answers_ = std::move(answers);
  // Without --norc, bash reads ~/.bashrc if its input is a socket, or if it was started by ssh.
  pid_ = spawn(
      {"/bin/bash", "--norc", "-c", kLoop, "nhc"},
      {.input = &input, .output = &output, .errors = &output, .group = ProcessGroup::inherited});
  known_variables_.clear();

  std::string text(kPrelude);
  text += fmt::format("steward_command=({} {} --)\n", shell_line(scripts_.one_check),
                      may_act_ ? "" : "--dry-run");
  text += scripts_.settings.sourcing();
  for (const std::string& path : scripts_.stock) text += fmt::format(". {}\n", shell_quoted(path));
  for (const CheckType& type : built_in_checks()) {
    // Sites rely on NHC's own check_cmd_output, whose -O sets a variable in the caller's shell.
    const bool keeps_stock = type.name == "check_cmd_output" && !scripts_.stock.empty();
    if (type.name.starts_with("check_") && !keeps_stock && !scripts_.redefine(type.name))
      text += fmt::format("{0}() {{ steward_check {0} \"$@\"; }}\n", type.name);
  }
  text += join(hardware_variables(), " ") + '\n';
  for (const Script& script : scripts_.own) text += script.sourcing();
  return text + "steward_say started\n";
}

/// Commands that pass to the shell the variables that plain lines have set. They run after the
/// scripts, and so override them.
std::string Bash::export_commands() {
  std::string text;
  for (const std::string& variable : own_environment()) {
    if (is_assignment(variable) && !is_set_by_bash(variable) &&
        !contains(known_variables_, variable))
      text += fmt::format("export {} 2>/dev/null\n", shell_quoted(variable));
  }
  return text;
}

std::optional<int> Bash::exchange(const std::string& commands, std::string& answer) {
  send(commands_.get(), commands.c_str(), commands.size() + 1, MSG_NOSIGNAL);
  const pid_t shell = std::exchange(pid_, 0);
  const std::optional<int> exit = read_output(shell, answers_, answer, kDone);
  if (!exit) pid_ = shell;
  return exit;
}

Result Bash::run(const Line& line) {
  const bool is_first = pid_ == 0;
  std::string commands = is_first ? start() : "";
  commands += export_commands() + fmt::format("CHECK={}\n", shell_quoted(line.check));
  commands += fmt::format(
      R"(if {}; then steward_say skipped
elif steward_can_read; then {} eval "$CHECK"; steward_say code $?; set +a; fi
steward_say_variables; steward_say done)",
      line.has_own_delimiter ? "! steward_is_target " + shell_quoted(line.target) : "false",
      only_defines(line.check) ? "set -a;" : "");
  std::string text;
  const std::optional<int> exit = exchange(commands, text);
  Answer answer(text);
  if (answer.variables) replace_environment(*answer.variables);
  known_variables_ = own_environment();

  const int code = exit.value_or(answer.code.value_or(0));
  if (code != 0 && answer.result.status != Status::invalid) {
    if (const auto mistake = answer.missing_command(line.check, code))
      return {Status::invalid, *mistake, true};
  }
  if (answer.result.status > Status::warning || (code == 0 && !exit)) return answer.result;
  if (code == 0 && is_first && !answer.has_read_scripts)
    return {Status::invalid, "a script calls exit while it is sourced; it should call return"};
  if (code == 0) {
    setenv(kHasExited, "1", 1);
    return {Status::passed, "this line ends the run"};
  }
  // With NHC_CHECK_ALL, NHC counts only the checks that call die.
  return {!exit && environment_or("NHC_CHECK_ALL", "") == "1" ? Status::warning : Status::failed,
          fmt::format("returned {}{}", code, error_suffix(answer.output))};
}

}  // namespace steward::health
