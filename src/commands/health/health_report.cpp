#include "commands/health/health_report.h"

#include <fmt/core.h>

#include "core/base/json_writer.h"
#include "core/cli/colour.h"

namespace steward::commands {
namespace {

using cli::Colour;
using health::Finding;
using health::Status;

constexpr std::array kColours{Colour::dim,    Colour::green, Colour::yellow,
                              Colour::yellow, Colour::red,   Colour::red};

std::string_view verdict_of(Status status) {
  return status <= Status::warning ? "healthy" : name_of(status);
}

}  // namespace

std::string health_text(const HealthReport& report) {
  const auto paint = cli::Palette::for_stdout();
  std::string text;
  std::array<size_t, kColours.size()> counts{};
  for (const Finding& finding : report.checks.findings) {
    const Status status = finding.result.status;
    const std::string& message = finding.result.message;
    ++counts[static_cast<size_t>(status)];
    text += fmt::format(
        "{}  {}\n",
        paint(kColours[static_cast<size_t>(status)], fmt::format("{:7}", name_of(status))),
        printable(finding.check));
    if (message.empty()) continue;
    const std::string place =
        finding.line == 0 ? "" : fmt::format("{}:{}: ", report.file, finding.line);
    text += fmt::format("         {}{}{}\n", place, printable(message),
                        finding.is_on_trial ? kOnTrial : "");
  }
  Strings totals;
  for (size_t i = counts.size(); i-- > 0;) {
    if (counts[i] > 0) totals.push_back(fmt::format("{} {}", counts[i], health::kStatusNames[i]));
  }
  text += fmt::format("{}: {} ({})\n", report.node,
                      paint(Colour::bold, verdict_of(report.checks.status())),
                      totals.empty() ? "no check applies to it" : join(totals, ", "));
  for (const std::string& note : report.notes) text += note + '\n';
  return text;
}

std::string health_json(const HealthReport& report) {
  std::string text;
  JsonWriter json(text);
  json.object([&] {
    json.key("node").text(report.node);
    json.key("file").text(report.file);
    json.key("verdict").text(verdict_of(report.checks.status()));
    json.key("checks").array(report.checks.findings, [&](const Finding& finding) {
      json.object([&] {
        json.key("line").number(static_cast<uint64_t>(finding.line));
        json.key("check").text(finding.check);
        json.key("status").text(name_of(finding.result.status));
        json.key("message").text(finding.result.message);
        json.key("class");
        finding.result.fault ? json.text(name_of(*finding.result.fault)) : json.null();
        json.key("on_trial").boolean(finding.is_on_trial);
        json.key("us").number(finding.microseconds);
      });
    });
    json.key("notes").texts(report.notes);
  });
  return text + '\n';
}

}  // namespace steward::commands
