#include "health/runner.h"

#include <array>

#include "base/process.h"
#include "base/shell_words.h"
#include "health/evaluator.h"
#include "health/node_state.h"
#include "health/prober.h"

namespace steward::health {
namespace {

constexpr size_t kLargestFile = size_t{16} << 20;
constexpr std::array kNhcSettings{"/etc/default/nhc", "/etc/sysconfig/nhc"};

/// NHC reads this before its configuration. Empty if there is none, or it has only comments.
TextFile nhc_settings() {
  for (const char* path : kNhcSettings) {
    if (!file_exists(path)) continue;
    TextFile file = TextFile::decode(path, read_file(path, kLargestFile));
    for (const std::string_view line : lines_of(file.text)) {
      if (!trim(line).empty() && !trim(line).starts_with('#')) return file;
    }
  }
  return {};
}

std::string scripts_folder(const Settings& settings) {
  const std::string beside = path_beside(settings.file, "scripts");
  return file_exists(beside) ? beside : "/etc/nhc/scripts";
}

/// Later ones win.
Strings first_variables(const Run& run) {
  const std::string& host = run.names.front();
  Strings variables = own_environment();
  variables.insert(
      variables.end(),
      {"PATH=/sbin:/usr/sbin:/bin:/usr/bin" +
           (run.slurm_programs.empty() ? "" : ':' + run.slurm_programs),
       "HOSTNAME=" + host, "HOSTNAME_S=" + host.substr(0, host.find('.')),
       "SLURMD_NODENAME=" +
           run.names.back().substr(0, run.names.size() == 1 ? host.find('.') : std::string::npos),
       "NAME=nhc", "NHC_RM=slurm", "TIMEOUT=30", "MARK_OFFLINE=1", "SHELL=/bin/bash",
       "CONFFILE=" + run.settings.file, "CONFDIR=" + folder_of(run.settings.file),
       "INCDIR=" + scripts_folder(run.settings)});
  return variables;
}

std::string value_of(const Strings& variables, std::string_view name) {
  std::string value;
  for (const std::string& variable : variables) {
    if (variable.starts_with(name) && variable[name.size()] == '=')
      value = variable.substr(name.size() + 1);
  }
  return value;
}

class Runner {
 public:
  Runner(const Run& run, std::vector<Line> lines, const Scripts& scripts)
      : run_(run),
        lines_(std::move(lines)),
        setup_{lines_, scripts, run.may_act, run.is_booting, run.settings.timeout} {}

  Report go(Strings& variables) {
    // They go last, so that a file server that hangs cannot use up the time of the node's own.
    std::vector<std::pair<size_t, Strings>> shared;
    for (size_t i = 0; i < lines_.size() && !is_over(variables); ++i) {
      if (!lines_[i].is_shared || !lines_[i].mistake.empty()) {
        take(i, variables);
      } else if (!run_.is_gate) {
        shared.emplace_back(i, variables);
      }
    }
    for (auto& [index, variables_then] : shared) {
      prober_.reset();
      take(index, variables_then);
    }
    std::ranges::sort(report_.findings, {}, &Finding::line);
    return std::move(report_);
  }

 private:
  bool is_over(const Strings& variables) const {
    return (run_.is_gate && report_.cause_to_drain() != nullptr) ||
           !value_of(variables, Bash::kHasExited).empty();
  }

  void take(size_t index, Strings& variables) {
    const Line& line = lines_[index];
    const auto start = Clock::now();
    Result result = result_of(index, variables);
    if (line.is_shared && (result.status == Status::failed || result.status == Status::unknown))
      result.status = Status::warning;
    if (result.status == Status::skipped && result.message.empty()) return;
    if (result.status != Status::passed || (line.number > 0 && !only_assigns(line)))
      report_.findings.push_back({line.number, line.check, std::move(result),
                                  nanoseconds_since(start) / 1000,
                                  value_of(variables, "MARK_OFFLINE") == "1"});
  }

  Result result_of(size_t index, Strings& variables) {
    const Line& line = lines_[index];
    if (!line.mistake.empty()) return {Status::invalid, line.mistake};
    if (Clock::now() > last_moment_)
      return {Status::unknown, "not run, as earlier checks took all the time"};
    const std::string key = fmt::format("{} {} {}", run_.names.back(), line.number, line.check);
    if (const pid_t stuck = NodeState::still_stuck(key); stuck != 0)
      return {Status::failed,
              fmt::format("process {} of an earlier run is still stuck in it", stuck)};
    try {
      if (!prober_ || prober_->is_lost()) prober_.emplace(setup_, variables);
    } catch (const Error& error) {
      return {Status::unknown, error.what()};
    }
    Result result = prober_->ask(index, variables, last_moment_);
    if (prober_->is_lost()) NodeState::note_killed(key, prober_->group());
    return result;
  }

  const Run& run_;
  std::vector<Line> lines_;
  Prober::Setup setup_;
  std::optional<Prober> prober_;
  Clock::time_point last_moment_ =
      run_.time_allowed ? Clock::now() + *run_.time_allowed : Clock::time_point::max();
  Report report_;
};

}  // namespace

std::vector<Line> lines_for(const Run& run) {
  const std::string& path = run.settings.file;
  const TextFile settings = nhc_settings();
  std::vector<Line> lines =
      read_nhc_conf(TextFile::decode(path, read_file(path, kLargestFile)), run.names,
                    settings.text.find("NHC_MCHECK_DELIM") != std::string::npos);
  if (!settings.path.empty())
    lines.insert(lines.begin(), {.check = ". " + settings.path + "; true"});
  return lines;
}

Strings files_that_run(const Settings& settings) {
  const Scripts scripts = Scripts::in(scripts_folder(settings), "", {});
  Strings paths{settings.file, path_beside(settings.file, "scripts"), scripts_folder(settings)};
  paths.insert(paths.end(), kNhcSettings.begin(), kNhcSettings.end());
  paths.insert(paths.end(), scripts.stock.begin(), scripts.stock.end());
  paths.insert(paths.end(), scripts.own.begin(), scripts.own.end());
  return paths;
}

Outcome run_checks(const Run& run) {
  const Scripts scripts =
      Scripts::in(scripts_folder(run.settings), nhc_settings().path, run.one_check);
  Strings variables = first_variables(run);
  Report report = Runner(run, lines_for(run), scripts).go(variables);
  return {
      std::move(report),
      value_of(variables, "MARK_OFFLINE") == "1" && value_of(variables, Bash::kHasExited).empty(),
      value_of(variables, "IGNORE_EMPTY_NOTE") == "1"};
}

Report run_one(const Run& run, const Strings& words) {
  const auto types = check_types();
  const Line line{.number = 1, .check = shell_line(words)};
  if (std::ranges::find(types, words.at(0), &CheckType::name) == types.end())
    return {{{1, line.check, {Status::invalid, "there is no such built-in check"}}}};
  Strings variables = own_environment();
  std::erase_if(variables, [](const std::string& each) { return each.starts_with("BASH_FUNC_"); });
  return Runner(run, {line}, {.one_check = run.one_check}).go(variables);
}

}  // namespace steward::health
