#include "policy/workbench/junit.h"

#include <fmt/core.h>
#include "core/base/markup.h"

namespace steward::workbench {
std::string junit_report(const std::string& file, std::span<const CaseResult> results) {
  std::string cases;
  size_t failures = 0;
  size_t errors = 0;
  double seconds = 0;
  for (const CaseResult& result : results) {
    seconds += result.seconds;
    cases += fmt::format(
        R"(    <testcase name="{0}" classname="{1}" file="{1}" line="{2}" time="{3:.3f}")",
        markup_text(result.name), markup_text(file), result.line, result.seconds);
    if (result.differences.empty()) {
      cases += "/>\n";
      continue;
    }
    ++(result.could_run ? failures : errors);
    cases += fmt::format(">\n      <{0} message=\"{1}\">{2}</{0}>\n    </testcase>\n",
                         result.could_run ? "failure" : "error",
                         markup_text(join(result.differences, "; ")), markup_text(result.details));
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="{}" tests="{}" failures="{}" errors="{}" time="{:.3f}">
{}  </testsuite>
</testsuites>
)",
                     markup_text(file), results.size(), failures, errors, seconds, cases);
}

}  // namespace steward::workbench
