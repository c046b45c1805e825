#include "commands/commands.h"
#include "core/base/shell_words.h"
#include "policy/workbench/explanation.h"
#include "policy/workbench/junit.h"
#include "policy/workbench/test_file.h"

namespace steward::commands {
namespace {

using namespace workbench;
using cli::Colour;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::string commands_of(const Attempt& attempt) {
  std::string text = fmt::format("$ {}\n", printable(shell_line(attempt.command.words)));
  if (!attempt.update.empty())
    text += fmt::format("$ scontrol update JobId=1 {}\n", printable(shell_line(attempt.update)));
  return text;
}

CaseResult run_case(Workbench& bench, const Case& test) {
  const auto start = Clock::now();
  CaseResult result{
      .name = test.name, .line = test.source.line(), .details = commands_of(test.attempt)};
  try {
    const Trial trial = bench.run(test.attempt);
    result.differences = test.expectation.differences(trial, !test.attempt.update.empty());
    if (!result.differences.empty()) result.details += explanation(trial, bench.policy(), {});
  } catch (const Error& error) {
    result.could_run = false;
    result.differences = {error.what()};
  }
  result.seconds = seconds_since(start);
  return result;
}

void report(const CaseResult& result, const TestOptions& options, cli::Palette paint) {
  if (result.differences.empty()) {
    if (options.verbose) fmt::print("{}   {}\n", paint(Colour::green, "ok"), result.name);
    return;
  }
  fmt::print("{} {}:{}: {}\n{}{}\n", paint(Colour::red, "FAIL"), options.file, result.line,
             result.name, paint(Colour::bold, indented(join(result.differences, "\n"), 2)),
             indented(result.details, 4));
}

}  // namespace

int test(const TestOptions& options) {
  const auto start = Clock::now();
  const TestFile file(options.file, "cases");
  Workbench bench(Site(file.root()), options.config.empty() ? file.config() : options.config);
  for (const std::string& warning : bench.warnings()) fmt::print(stderr, "warning: {}\n", warning);
  const std::vector<Case> cases = file.cases(bench.site());
  for (const Case& each : cases) each.expectation.check_against(bench.policy());
  bench.await_controller();

  const auto paint = cli::Palette::for_stdout();
  std::vector<CaseResult> results;
  size_t failed = 0;
  for (const Case& each : cases) {
    report(results.emplace_back(run_case(bench, each)), options, paint);
    if (!results.back().differences.empty()) ++failed;
  }
  if (!options.junit.empty()) write_file(options.junit, junit_report(options.file, results));
  const std::string counts = fmt::format("{} passed, {} failed", results.size() - failed, failed);
  fmt::print("{} in {:.1f} s\n", paint(failed == 0 ? Colour::green : Colour::red, counts),
             seconds_since(start));
  return failed == 0 ? 0 : 1;
}

}  // namespace steward::commands
