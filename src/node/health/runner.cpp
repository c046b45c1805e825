#include "node/health/runner.h"

#include "core/base/hash.h"
#include "core/base/shell_words.h"
#include "core/os/process.h"
#include "node/health/evaluator.h"
#include "node/health/fingerprint.h"
#include "node/health/node_state.h"
#include "node/health/prober.h"
#include "node/health/stuck_checks.h"

namespace steward::health {
namespace {

constexpr size_t kMaxConfSize = size_t{16} << 20;

/// Shortens a timeout so that a check that hangs fails before the time for the whole run ends.
Milliseconds within_run(const Run& run, Milliseconds timeout) {
  return run.time_allowed ? std::min(timeout, *run.time_allowed * 2 / 3) : timeout;
}

std::string value_of(const Strings& variables, std::string_view name) {
  std::string value;
  for (const std::string& variable : variables) {
    if (variable.starts_with(name) && variable[name.size()] == '=')
      value = variable.substr(name.size() + 1);
  }
  return value;
}

/// Null unless the line begins with a built-in check.
const CheckType* type_of(const Line& line) {
  return find_check(std::string_view(line.check).substr(0, line.check.find(' ')));
}

bool is_for_kernel_log(const Line& line) {
  const CheckType* type = type_of(line);
  const bool may_set_variables = only_assigns(line) || !path_sourced_by(line, "").empty();
  return line.number == 0 || may_set_variables || (type != nullptr && type->reads_kernel_log);
}

/// A result with no class is from a check that has hung.
void classify(Result& result, const Line& line) {
  const CheckType* type = type_of(line);
  const FaultClass own =
      result.fault.value_or(type != nullptr ? type->if_hung : FaultClass::person);
  result.fault.reset();
  if (result.status != Status::failed) return;
  result.fault = line.fault.value_or(own);
  if (result.fault <= FaultClass::application) result.status = Status::warning;
}

class Runner {
 public:
  Runner(const Run& run, std::vector<Line> lines, const Scripts& scripts, Outcome& outcome)
      : run_(run),
        lines_(std::move(lines)),
        fingerprints_(fingerprints_of(lines_, scripts, run.settings)),
        setup_{lines_,
               scripts,
               run.may_act,
               run.is_booting,
               run.is_gate,
               run.reads_only_kernel_log,
               within_run(run, run.settings.timeout)},
        outcome_(outcome) {}

  void execute(Strings& variables) {
    for (const Fingerprint& each : fingerprints_) outcome_.lines.insert(each.whole);
    // Shared checks run last, so that a file server that hangs cannot use up the time for the
    // node's own checks.
    std::vector<std::pair<size_t, Strings>> shared;
    for (size_t i = 0; i < lines_.size() && !is_over(variables); ++i) {
      if (run_.reads_only_kernel_log && !is_for_kernel_log(lines_[i])) continue;
      if (!lines_[i].is_shared || !lines_[i].mistake.empty()) {
        run_line(i, variables);
      } else if (!run_.is_gate) {
        shared.emplace_back(i, variables);
      }
    }
    for (auto& [index, variables_then] : shared) {
      prober_.reset();
      run_line(index, variables_then);
    }
    std::ranges::sort(outcome_.report.findings, {},
                      [](const Finding& finding) { return std::tie(finding.line, finding.check); });
  }

 private:
  bool is_over(const Strings& variables) const {
    const Finding* cause = run_.is_gate ? outcome_.report.cause_to_drain() : nullptr;
    return (cause != nullptr && !cause->is_on_trial) ||
           !value_of(variables, Bash::kHasExited).empty();
  }

  void run_line(size_t index, Strings& variables) {
    const Line& line = lines_[index];
    const Fingerprint& fingerprint = fingerprints_[index];
    const auto start = Clock::now();
    const LineHistory& history = outcome_.history;
    const bool is_trusted =
        history.trusts(fingerprint.whole) || history.failing.contains(fingerprint.text);
    // The periodic run retries this line. A job should not wait for a line that cannot stop the
    // job.
    if (run_.is_gate && !is_trusted && history.over_limit.contains(fingerprint.whole)) return;
    Result result = is_trusted ? result_of(index, variables) : result_on_trial(index, variables);
    validate_mark_offline(result, variables);
    if (result.lacks_command && history.passed.contains(fingerprint.text))
      result.status = Status::failed;
    classify(result, line);
    // A part of a check does not end the trial of its line.
    if (result.status == Status::passed && !run_.reads_only_kernel_log)
      outcome_.passed.insert({fingerprint.text, fingerprint.whole});
    if (line.is_shared && (result.status == Status::failed || result.status == Status::unknown))
      result.status = Status::warning;
    if (result.status == Status::skipped && result.message.empty()) return;
    if (result.status == Status::passed && (line.number == 0 || only_assigns(line))) return;

    const bool may_drain = value_of(variables, "MARK_OFFLINE") == "1";
    const bool drains = result.status == Status::failed && may_drain;
    if (drains && is_trusted) outcome_.failing.insert(fingerprint.text);
    outcome_.report.findings.push_back({.line = line.number,
                                        .check = line.check,
                                        .result = std::move(result),
                                        .microseconds = nanoseconds_since(start) / 1000,
                                        .may_drain = may_drain,
                                        .is_on_trial = drains && !is_trusted,
                                        .fingerprint = fingerprint.whole,
                                        .target = line.target});
  }

  /// A value such as `true` would silently switch draining off.
  void validate_mark_offline(Result& result, Strings& variables) {
    const std::string value = value_of(variables, "MARK_OFFLINE");
    if (value.empty() || value == "0" || value == "1") return;
    result = {Status::invalid, fmt::format("MARK_OFFLINE must be 0 or 1, not {}", excerpt(value))};
    variables.emplace_back("MARK_OFFLINE=1");
    prober_.reset();
  }

  /// New lines that hang must leave time for the lines that are trusted.
  Result result_on_trial(size_t index, Strings& variables) {
    if (new_line_has_hung_ && lines_[index].mistake.empty())
      return {Status::skipped, "not run, because an earlier new line has timed out"};
    if (prober_ && prober_->is_lost()) prober_.reset();
    Result result = result_of(index, variables);
    new_line_has_hung_ |= prober_ && prober_->is_lost();
    return result;
  }

  Result result_of(size_t index, Strings& variables) {
    const Line& line = lines_[index];
    if (!line.mistake.empty()) return {Status::invalid, line.mistake};
    if (Clock::now() > run_deadline_)
      return {Status::unknown, "not run, because the time for all checks has run out"};
    const std::string key = fmt::format("{} {} {}", run_.names.back(), line.number, line.check);
    if (const pid_t stuck = still_stuck(key); stuck != 0)
      return {Status::failed,
              fmt::format("process {} of an earlier run is still stuck in this check", stuck)};
    try {
      if (!prober_ || prober_->is_lost()) prober_.emplace(setup_, variables);
    } catch (const Error& error) {
      return {Status::unknown, error.what()};
    }
    Result result = prober_->run_line(index, variables, run_deadline_);
    if (prober_->is_lost()) note_killed(key, prober_->group());
    return result;
  }

  const Run& run_;
  std::vector<Line> lines_;
  std::vector<Fingerprint> fingerprints_;
  Prober::Setup setup_;
  std::optional<Prober> prober_;
  Clock::time_point run_deadline_ =
      run_.time_allowed ? Clock::now() + *run_.time_allowed : Clock::time_point::max();
  Outcome& outcome_;
  bool new_line_has_hung_ = false;
};

std::string last_good_name(const std::string& node) { return "last-good-checks-" + node; }

TextFile read_checks(ConfigFiles& files) {
  const std::string& path = files.main_path();
  const std::string* bytes = files.bytes_if_any(path, kMaxConfSize);
  if (bytes == nullptr) throw SystemError(FileStamp::of(path).error, "cannot open", path);
  TextFile file = files.decode(path, *bytes);
  if (trim(file.text).empty())
    throw Error("{} is empty; a file with no checks needs at least a comment", path);
  return file;
}

/// A lost or emptied file, or a misspelt path, must not switch the checks off.
TextFile file_in_force(const Run& run, Report& report) {
  const std::string& path = run.settings.file;
  if (!run.keeps_last_good) return read_checks_file(path);
  std::optional<ConfigFiles> last_good = NodeState::load_last_good(last_good_name(run.node));
  auto [file, error] = read_or_last_good(ConfigFiles(path), last_good, read_checks);
  if (!file) throw Error("{}", error);
  if (!error.empty()) {
    report.findings.push_back(
        {.check = path,
         .result = {Status::invalid, error + "; the last good file stays in force"},
         .fingerprint = stable_hash(path)});
  } else if (run.may_act && last_good) {
    NodeState::save_last_good(last_good_name(run.node), *last_good);
  }
  return *std::move(file);
}

}  // namespace

TextFile read_checks_file(const std::string& path) {
  ConfigFiles files(path);
  return read_checks(files);
}

Milliseconds time_for_checks(Milliseconds timeout) {
  return timeout - std::min<Milliseconds>(timeout / 3, std::chrono::seconds(15));
}

std::vector<Line> lines_for(const TextFile& file, const Strings& names, const Scripts& scripts) {
  const Script& settings = scripts.settings;
  std::vector<Line> lines;
  for (const Script& script : scripts.own) {
    if (!script.mistake.empty()) lines.push_back({.check = script.path, .mistake = script.mistake});
  }
  if (!settings.path.empty())
    lines.push_back({.check = settings.sourcing() + "true", .mistake = settings.mistake});
  std::ranges::move(
      read_nhc_conf(file, names, settings.text.find("NHC_MCHECK_DELIM") != std::string::npos),
      std::back_inserter(lines));
  return lines;
}

Strings first_variables(const Run& run) {
  const std::string& host = run.names.front();
  Strings variables = own_environment();
  // A prolog's variables name only the job's GPUs, but the checks must cover the whole node.
  std::erase_if(variables, [&](std::string_view variable) {
    return run.is_gate && contains(Strings{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                           "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"},
                                   variable.substr(0, variable.find('=')));
  });
  const auto timeout =
      std::chrono::ceil<std::chrono::seconds>(within_run(run, std::chrono::seconds(30)));
  variables.insert(variables.end(),
                   {"PATH=/sbin:/usr/sbin:/bin:/usr/bin" +
                        (run.slurm_programs.empty() ? "" : ':' + run.slurm_programs),
                    "HOSTNAME=" + host, "HOSTNAME_S=" + host.substr(0, host.find('.')),
                    "SLURMD_NODENAME=" + run.node, "NAME=nhc", "NHC_RM=slurm",
                    fmt::format("TIMEOUT={}", timeout.count()), "MARK_OFFLINE=1", "SHELL=/bin/bash",
                    "CONFFILE=" + run.settings.file, "CONFDIR=" + directory_of(run.settings.file),
                    "INCDIR=" + Scripts::directory_for(run.settings.file)});
  return variables;
}

bool has_had_checks(const std::string& node) {
  return NodeState::load_last_good(last_good_name(node)).has_value();
}

Outcome outcome_without_checks(const Run& run) {
  return {.report = {run.settings_findings},
          .history = LineHistory::of(run.node),
          .last_drain = NodeState::last_drain(run.node)};
}

Outcome run_checks(const Run& run) {
  Outcome outcome = outcome_without_checks(run);
  const TextFile file = file_in_force(run, outcome.report);
  Run in_force = run;
  in_force.settings.file = file.path;
  const Scripts scripts = Scripts::beside(file.path, run.one_check);
  Strings variables = first_variables(in_force);
  Runner(in_force, lines_for(file, run.names, scripts), scripts, outcome).execute(variables);
  outcome.has_file = true;
  outcome.may_resume =
      value_of(variables, "MARK_OFFLINE") == "1" && value_of(variables, Bash::kHasExited).empty();
  outcome.owns_empty_reason = value_of(variables, "IGNORE_EMPTY_NOTE") == "1";
  return outcome;
}

Report run_one(const Run& run, const Strings& words) {
  const Line line{.number = 1, .check = shell_line(words)};
  if (find_check(words.at(0)) == nullptr)
    return {{{1, line.check, {Status::invalid, "there is no such built-in check"}}}};
  Strings variables = own_environment();
  std::erase_if(variables, [](const std::string& each) { return each.starts_with("BASH_FUNC_"); });
  Outcome outcome;
  Runner(run, {line}, {.one_check = run.one_check}, outcome).execute(variables);
  return outcome.report;
}

}  // namespace steward::health
