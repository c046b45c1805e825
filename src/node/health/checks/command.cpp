// What a command returns and prints.

#include "core/os/file.h"
#include "node/health/arguments.h"
#include "node/health/program.h"
#include "slurm/api/installation.h"

namespace steward::health {
namespace {

ProgramResult run_expecting(Call& call, const Arguments& arguments, const Strings& command,
                            Keep keep) {
  if (command.empty()) throw Invalid("no command is given");
  read_number(arguments.value('r', "0"));
  const std::string seconds = arguments.value('t', "5");
  const Milliseconds timeout = seconds == "0" ? program_timeout() : read_duration(seconds);
  call.arguments_are_valid();
  call.allow(timeout, Status::failed);
  return run(command, keep);
}

void require_code(const ProgramResult& ran, const Arguments& arguments, const Strings& command) {
  const uint64_t expected = read_number(arguments.value('r', "0"));
  if (std::cmp_equal(ran.code, expected)) return;
  if (ran.is_missing) throw MissingCommand(command[0]);
  throw Failure("'{}' returned {}, not {}", join(command, " "), ran.code, expected);
}

/// A site's -M text, with NHC's placeholders filled in.
std::string fill_placeholders(std::string_view format, const std::map<char, std::string>& values) {
  std::string text;
  for (size_t i = 0; i < format.size(); ++i) {
    const bool is_placeholder =
        format[i] == '%' && i + 1 < format.size() && values.contains(format[i + 1]);
    text += is_placeholder ? values.at(format[++i]) : std::string(1, format[i]);
  }
  return text;
}

void check_output(Call& call, std::string_view usual_command) {
  const Arguments arguments(call.words, "C:M:e:m:r:t:");
  const std::string line = arguments.value('e', usual_command);
  const std::vector<std::string_view> words = split(line, " \t");
  const Strings command = line.empty() ? arguments.rest() : Strings(words.begin(), words.end());
  const std::vector<Match> matches = arguments.matches('m');
  const Strings messages = arguments.values('M');

  const ProgramResult ran = run_expecting(call, arguments, command, Keep::output);
  require_code(ran, arguments, command);
  const std::vector<std::string_view> pieces = split(ran.output, "\n");
  const Strings lines(pieces.begin(), pieces.end());
  for (size_t i = 0; i < matches.size(); ++i) {
    const auto found = std::ranges::find_if(
        lines, [&](const std::string& each) { return matches[i].finds(each); });
    if ((found != lines.end()) != matches[i].is_negated()) continue;
    const std::string_view usual =
        found == lines.end() ? "no line of '%c' matches %m" : "'%c' says: %L";
    throw Failure("{}", fill_placeholders(i < messages.size() ? messages[i] : usual,
                                          {{'m', matches[i].pattern()},
                                           {'c', join(command, " ")},
                                           {'l', std::to_string(found - lines.begin() + 1)},
                                           {'L', found == lines.end() ? "" : *found}}));
  }
}

void check_status(Call& call) {
  const Arguments arguments(call.words, "C:r:t:");
  require_code(run_expecting(call, arguments, arguments.rest(), Keep::nothing), arguments,
               arguments.rest());
}

/// Reads AuthInfo in slurm.conf. Without that file, libslurm would search DNS for a controller, so
/// it is not called.
std::string slurms_munge_socket() {
  if (!file_exists(slurm::slurm_conf_in_use())) return "";
  slurm::start_client();
  return slurm::munge_socket();
}

void check_munge(Call& call) {
  const Arguments arguments(call.words, "S:");
  if (!arguments.rest().empty()) throw Invalid("expected at most -S SOCKET");
  call.arguments_are_valid();
  const std::string socket = arguments.has('S') ? arguments.value('S') : slurms_munge_socket();
  Strings command{"munge", "--no-input", "--output=/dev/null"};
  if (!socket.empty()) command.push_back("--socket=" + socket);
  const ProgramResult ran = run_tool(call, command, Keep::output_and_errors);
  if (ran.code != 0)
    throw Failure("munge cannot issue a credential{}", last_line_suffix(ran.output));
}

/// Replaces NHC's mcheck for a site's scripts, if NHC is not installed.
void mcheck(Call& call) {
  const Arguments arguments(call.words, 2, 2, "TEXT MATCH");
  const Match match(arguments[1]);
  call.arguments_are_valid();
  if (!match(arguments[0])) throw Failure("{} does not match {}", arguments[0], arguments[1]);
}

}  // namespace

extern const Family kCommandChecks{
    {"check_cmd_dmesg", [](Call& call) { check_output(call, "dmesg"); }},
    {"check_cmd_output", [](Call& call) { check_output(call, ""); }},
    {"check_cmd_status", check_status},
    {"check_munge", check_munge},
    {"mcheck", mcheck},
};

}  // namespace steward::health
