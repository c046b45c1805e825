#include "policy/workbench/junit.h"

#include <fmt/core.h>

namespace steward::workbench {
namespace {

std::string escaped_line(std::string_view line) {
  std::string xml;
  for (const char letter : printable(line)) {
    switch (letter) {
      case '<': xml += "&lt;"; break;
      case '>': xml += "&gt;"; break;
      case '&': xml += "&amp;"; break;
      case '"': xml += "&quot;"; break;
      default: xml += letter;
    }
    // XML has no way to write U+FFFE and U+FFFF.
    if (xml.ends_with("\xEF\xBF\xBE") || xml.ends_with("\xEF\xBF\xBF")) xml.back() = '\xBD';
  }
  return xml;
}

std::string escaped(std::string_view text) {
  Strings lines;
  for (const std::string_view line : lines_of(text)) lines.push_back(escaped_line(line));
  return join(lines, "\n");
}

}  // namespace

std::string junit_report(const std::string& file, std::span<const CaseResult> results) {
  std::string cases;
  size_t failures = 0;
  size_t errors = 0;
  double seconds = 0;
  for (const CaseResult& result : results) {
    seconds += result.seconds;
    cases += fmt::format(
        R"(    <testcase name="{0}" classname="{1}" file="{1}" line="{2}" time="{3:.3f}")",
        escaped(result.name), escaped(file), result.line, result.seconds);
    if (result.differences.empty()) {
      cases += "/>\n";
      continue;
    }
    ++(result.could_run ? failures : errors);
    cases += fmt::format(">\n      <{0} message=\"{1}\">{2}</{0}>\n    </testcase>\n",
                         result.could_run ? "failure" : "error",
                         escaped(join(result.differences, "; ")), escaped(result.details));
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="{}" tests="{}" failures="{}" errors="{}" time="{:.3f}">
{}  </testsuite>
</testsuites>
)",
                     escaped(file), results.size(), failures, errors, seconds, cases);
}

}  // namespace steward::workbench
