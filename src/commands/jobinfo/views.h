#pragma once

#include "commands/jobinfo/array_summary.h"
#include "core/base/json_writer.h"
#include "core/cli/colour.h"
#include "core/cli/table.h"

// The output formats of jobinfo. These functions do no I/O.
namespace steward::jobinfo {

struct Setting {
  UnixTime now = 0;
  uint64_t seconds_between_samples = 30;  ///< 0 if Slurm does not sample running tasks.
  std::string currency;
  /// Shown for a run that has no cost. Empty if the site has no billing.
  std::string no_cost;
  /// Why a run has no measurement. Empty if the site has no agents.
  std::string not_measured;
  cli::Palette palette;
  bool has_bars = false;
};

/// `step` goes into the heading if the runs were narrowed to one step.
std::string report_text(const JobHistory& job, const std::string& step, const Setting& setting);
std::string summary_text(const ArraySummary& summary, const Setting& setting);
std::string table_text(const JobHistories& jobs, const Setting& setting);

/// One row for each point of each run.
cli::Table series_table(const JobHistory& job);

void write_json(const JobHistory& job, const Setting& setting, JsonWriter& json);
void write_json(const ArraySummary& summary, const Setting& setting, JsonWriter& json);

}  // namespace steward::jobinfo
