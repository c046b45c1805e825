#include "node/health/lint.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "build_info.h"
#include "core/os/fork.h"
#include "core/os/process.h"
#include "node/health/evaluator.h"
#include "node/health/plain_words.h"
#include "node/health/program.h"
#include "node/health/runner.h"

namespace steward::health {
namespace {

/// Bash's first syntax error in the text, as `LINE: CAUSE`; empty if there is none.
std::string syntax_error_in(std::string_view text) {
  const Fd input(checked(memfd_create("script", MFD_CLOEXEC), "cannot make a file in memory"));
  write_all(input, text, "a file in memory");
  lseek(input.get(), 0, SEEK_SET);
  Child bash({"/bin/bash", "-O", "extglob", "-n"}, {.input = &input});
  if (bash.wait_until(Clock::now() + std::chrono::minutes(1)) == 0) return "";
  constexpr std::string_view kBefore = "line ";
  const std::string first = bash.output().substr(0, bash.output().find('\n'));
  const size_t place = first.find(kBefore);
  return place == std::string::npos ? "1: bash cannot read it"
                                    : first.substr(place + kBefore.size());
}

/// The line's first word, if it names a command without the help of quotes or variables.
std::string command_of(const Line& line) {
  const std::string word = line.check.substr(0, line.check.find_first_of(" ;&|"));
  return word.find_first_of("=$'\"`\\()<>{}[~") == std::string::npos ? word : "";
}

class Linter {
 public:
  explicit Linter(const Settings& settings)
      : file_(settings.file), scripts_(Scripts::beside(settings.file)) {
    for (const std::string_view name : split(Bash::kHelpers, " ")) functions_.emplace_back(name);
    for (const CheckType& type : built_in_checks()) functions_.emplace_back(type.name);
    for (const std::string& path : scripts_.stock) learn(Script::read(path).text);
  }

  Lint execute() && {
    read_script(scripts_.settings);
    for (const Script& script : scripts_.own) read_script(script);
    for (const Line& line : lines_for(read_checks_file(file_), {}, scripts_)) {
      if (line.number == 0) continue;
      try {
        read_line(line);
      } catch (const Invalid& error) {
        lint_.mistakes.push_back(fmt::format("{}:{}: {}", file_, line.number, error.what()));
      }
    }
    return std::move(lint_);
  }

 private:
  void learn(std::string_view text) {
    std::ranges::copy(functions_in(text), std::back_inserter(functions_));
  }

  void note_sourcing(std::string_view text) {
    for (const std::string_view line : lines_of(text))
      reads_other_files_ |= trim(line).starts_with(". ") || trim(line).starts_with("source ");
  }

  void read_script(const Script& script) {
    if (!script.mistake.empty()) lint_.mistakes.push_back(script.mistake);
    if (script.text.empty()) return;
    learn(script.text);
    note_sourcing(script.text);
    for (size_t number = 1; const std::string_view line : lines_of(script.text)) {
      if (line == "exit" || line == "exit 0")
        lint_.mistakes.push_back(fmt::format(
            "{}:{}: exit ends the shell that runs the checks; use return", script.path, number));
      ++number;
    }
    if (const std::string error = syntax_error_in(script.text); !error.empty())
      lint_.mistakes.push_back(fmt::format("{}:{}", script.path, error));
  }

  void read_line(const Line& line) {
    if (!line.mistake.empty()) throw Invalid("{}", line.mistake);
    const std::optional<Strings> words = plain_words(line.check);
    if (words && !words->empty() && assign(line, *words)) {
      if (words->back().starts_with("MARK_OFFLINE=") &&
          !contains(Strings{"", "0", "1"}, environment_or("MARK_OFFLINE", "")))
        throw Invalid("MARK_OFFLINE must be 0 or 1");
      return;
    }
    if (!words && !syntax_error_in(line.check).empty()) throw Invalid("bash cannot read this line");
    if (only_assigns(line)) {
      forget_variables(line);
      return;
    }
    std::ranges::copy(functions_in(line.check), std::back_inserter(scripts_.own_functions));
    learn(line.check);
    note_sourcing(line.check);
    const std::string command = command_of(line);
    const CheckType* type = find_check(command);
    if (type != nullptr && words && !is_for_bash(*type, *words, scripts_)) validate(*type, *words);
    if (!command.empty() && !contains(functions_, command)) require_command(line, command);
  }

  /// Only bash can compute the values that the line assigns, so lines that use them cannot be
  /// validated here.
  static void forget_variables(const Line& line) {
    for (const std::string_view word : split(line.check, " ")) {
      if (is_assignment(word)) unsetenv(std::string(word.substr(0, word.find('='))).c_str());
    }
  }

  static void validate(const CheckType& type, const Strings& words) {
    Call call{.words = {words.begin() + 1, words.end()}, .may_act = false, .only_validates = true};
    try {
      type.run(call);
    } catch (const Call::Validated&) {
      return;
    } catch (const Invalid& error) {
      throw Invalid("{}: {}", type.name, error.what());
    } catch (const Error&) {
      return;  // The check needs data from the node to read its arguments.
    }
  }

  void require_command(const Line& line, const std::string& command) {
    if (run({"/bin/bash", "--norc", "-c", R"(type -- "$1")", "bash", command}, Keep::nothing)
            .code == 0)
      return;
    std::vector<std::string_view> checks(functions_.begin(), functions_.end());
    std::erase_if(checks, [](std::string_view name) { return !name.starts_with("check_"); });
    const auto meant = nearest(command, checks);
    if (!reads_other_files_ && (meant || command.starts_with("check_")))
      throw Invalid("there is no check {}{}", printable(command),
                    meant ? fmt::format("; did you mean {}?", *meant) : "");
    lint_.warnings.push_back(fmt::format("{}:{}: there is no command {} on this machine", file_,
                                         line.number, printable(command)));
  }

  std::string file_;
  Scripts scripts_;
  Strings functions_;
  bool reads_other_files_ = false;  ///< Sourced files may define any function.
  Lint lint_;
};

}  // namespace

Lint lint(const Settings& settings) {
  // The file's variables live in this process's environment, as they do in a run.
  const Strings before = own_environment();
  replace_environment(first_variables({.settings = settings,
                                       .node = "node",
                                       .names = {"node"},
                                       .slurm_programs = build_info::kSlurmBinDir}));
  Lint found;
  try {
    found = Linter(settings).execute();
  } catch (const Error& error) {
    found.mistakes.emplace_back(error.what());
  }
  replace_environment(before);
  return found;
}

}  // namespace steward::health
