#include "health/bash.h"

#include "base/config.h"
#include "base/forking.h"
#include "base/process.h"
#include "base/shell_words.h"
#include "health/hardware.h"
#include "health/plain_words.h"
#include "health/program.h"

namespace steward::health {
namespace {

// What a line says comes back among its output, as a mark and a text between null bytes.
constexpr std::string_view kPrelude = R"(set -f; exec 9>&1
steward_say() { printf '\0steward-%s\0%s\0' "$1" "$2" >&9; }
die() { shift; steward_say failed "$*"; exit 1; }
log() { :; }; vlog() { :; }; dbg() { :; }; oecho() { :; }; eecho() { :; }; vecho() { :; }
syslog() { logger -p daemon.err -t steward -- "$*"; }; syslog_flush() { :; }
nhcmain_watchdog_timer() { :; }
command_not_found_handle() {
  [[ $1 == check_* ]] && steward_say invalid "there is no check $1"
  echo "$1: command not found" >&2; return 127
}
steward_check() {
  local said
  said=$("${steward_command[@]}" "$@" 2>&1)
  case $? in
    0) [[ -z $said ]] || steward_say warning "$said"; return 0 ;;
    1) die 1 "$said" ;;
    2) steward_say invalid "$said"; exit 1 ;;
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
)";

constexpr std::string_view kEnding = R"(
eval "steward_syntax() { $steward_line
}" || { steward_say invalid 'bash cannot read this line'; exit 1; }
CHECK=$steward_line
set -a
eval "$steward_line"
set +a -- $?
steward_say code "$1"
printf 'steward-environment\0' >&9
exec /usr/bin/env -0 >&9
)";

/// Bash sets these by itself.
bool is_bashs_own(std::string_view variable) {
  return contains(Strings{"_", "SHLVL", "PWD", "OLDPWD", "CHECK", "OPTARG", "OPTIND", "IFS"},
                  variable.substr(0, variable.find('=')));
}

bool is_nhcs_own(std::string_view file) {
  return file.starts_with("lbnl_") || file == "common.nhc" || file == "csc_nvidia_smi.nhc";
}

void add_functions(const std::string& script, Strings& names) {
  for (const std::string_view line : lines_of(script)) {
    const std::vector<std::string_view> words = split(line, " \t(){");
    if (words.size() > 1 && words[0] == "function") {
      names.emplace_back(words[1]);
    } else if (!words.empty() && trim(trim(line).substr(words[0].size())).starts_with('(')) {
      names.emplace_back(words[0]);
    }
  }
}

std::string sourcing(const Strings& scripts) {
  std::string text;
  for (const std::string& script : scripts) text += fmt::format(". {}\n", shell_quoted(script));
  return text;
}

Result read_answer(const Ran& ran) {
  Result result;
  std::string output;
  int code = ran.code;
  const std::vector<std::string_view> items = split(ran.output, std::string_view("\0", 1));
  for (auto item = items.begin(); item != items.end(); ++item) {
    if (*item == "steward-elsewhere") return {Status::skipped};
    if (*item == "steward-environment") {
      Strings variables(item + 1, items.end());
      std::erase_if(variables, is_bashs_own);
      replace_environment(variables);
      break;
    }
    const std::string_view mark = item->starts_with("steward-") ? item->substr(8) : "";
    const auto status =
        static_cast<Status>(std::ranges::find(kStatusNames, mark) - kStatusNames.begin());
    if ((mark != "code" && status > Status::invalid) || item + 1 == items.end()) {
      output += *item;
    } else if (mark == "code") {
      code = static_cast<int>(parse_number(*++item).value_or(1));
    } else if (const std::string_view text = *++item; status > result.status) {
      result = {status, std::string(trim(text))};
    }
  }
  if (code != 0 && result.status <= Status::warning)
    result = {Status::failed, fmt::format("returned {}{}", code, last_words(output))};
  return result;
}

}  // namespace

Bash::Bash(const std::string& scripts_folder, std::string settings_file, Strings one_check)
    : settings_file_(std::move(settings_file)), one_check_(std::move(one_check)) {
  if (!file_exists(scripts_folder)) return;
  for (const std::string& name : list_folder(scripts_folder, 100'000)) {
    if (name.starts_with('.') || !name.ends_with(".nhc")) continue;
    const std::string path = fmt::format("{}/{}", scripts_folder, name);
    (is_nhcs_own(name) ? stock_scripts_ : site_scripts_).push_back(path);
    if (!is_nhcs_own(name)) add_functions(read_file(path, size_t{16} << 20), site_functions_);
  }
}

bool Bash::is_redefined(std::string_view name) const {
  return contains(site_functions_, name) ||
         std::getenv(fmt::format("BASH_FUNC_{}%%", name).c_str()) != nullptr;
}

std::string Bash::script_for(const Line& line, bool may_act) const {
  std::string script(kPrelude);
  script += fmt::format("steward_command=({} {} --)\n", shell_line(one_check_),
                        may_act ? "" : "--dry-run");
  if (!line.target.empty()) script += sourcing({settings_file_});
  script += sourcing(stock_scripts_);
  for (const CheckType& type : check_types()) {
    // Sites build on NHC's check_cmd_output, whose -O sets a variable of the caller's.
    const bool keeps_nhcs = type.name == "check_cmd_output" && !stock_scripts_.empty();
    if (type.name.starts_with("check_") && !keeps_nhcs && !is_redefined(type.name))
      script += fmt::format("{0}() {{ steward_check {0} \"$@\"; }}\n", type.name);
  }
  script += sourcing(site_scripts_);
  // Earlier lines of the file come after the scripts, and win.
  for (const std::string& variable : own_environment()) {
    if (is_assignment(variable) && !is_bashs_own(variable))
      script += fmt::format("export {} 2>/dev/null\n", shell_quoted(variable));
  }
  if (line.check.find("HW_") != std::string::npos) script += join(hardware_variables(), " ") + '\n';
  if (!line.target.empty())
    script += fmt::format("steward_is_target {} || {{ steward_say elsewhere -; exit; }}\n",
                          shell_quoted(line.target));
  return script + fmt::format("steward_line={}{}", shell_quoted(line.check), kEnding);
}

Result Bash::run(const Line& line, Call& call) const {
  return read_answer(run_tool(call, {"/bin/bash", "-c", script_for(line, call.may_act), "nhc"},
                              Keep::output_and_errors));
}

}  // namespace steward::health
