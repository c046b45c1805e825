#pragma once

#include <span>

#include "commands/jobinfo/views.h"
#include "core/model/facts.h"

namespace steward::jobinfo {

/// Lines of a label, a colon and a value.
class Report {
 public:
  explicit Report(const Setting& setting) : setting_(setting) {}

  /// Escapes control characters in the value.
  void add(std::string_view label, std::string_view value, cli::Colour colour = cli::Colour::plain);
  void add_if_any(std::string_view label, std::string_view value,
                  cli::Colour colour = cli::Colour::plain);
  void add_share(std::string_view label, std::optional<double> share, std::string_view of_what);
  void add_cost(std::optional<Money> cost);
  void add_advice(std::span<const MeasuredRun* const> runs);

  const std::string& text() const { return text_; }
  /// The same lines, without colours or bars.
  const Facts& facts() const { return facts_; }

 private:
  const Setting& setting_;
  std::string text_;
  Facts facts_;
};

/// One for each run, the latest first.
std::vector<Report> reports_on(const JobHistory& job, const std::string& step,
                               const Setting& setting);
Report report_on(const ArraySummary& summary, const Setting& setting);

cli::Colour colour_of(std::string_view state);

}  // namespace steward::jobinfo
