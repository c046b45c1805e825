#pragma once

#include "commands/jobinfo/array_summary.h"
#include "core/base/json_writer.h"
#include "core/cli/colour.h"

// What jobinfo prints, each a function of plain values.
namespace steward::jobinfo {

struct Setting {
  UnixTime now = 0;
  uint64_t seconds_between_samples = 30;  ///< 0 if Slurm takes none while tasks run.
  std::string currency;
  /// Stands for the cost of a run that has none; empty where the site has no billing.
  std::string no_cost;
  cli::Palette palette;
  bool has_bars = false;
};

/// `step` is for the heading, if the runs stand for one.
std::string report_text(const JobHistory& job, const std::string& step, const Setting& setting);
std::string summary_text(const ArraySummary& summary, const Setting& setting);
std::string table_text(const JobHistories& jobs, const Setting& setting);

void write_json(const JobHistory& job, const Setting& setting, JsonWriter& json);
void write_json(const ArraySummary& summary, const Setting& setting, JsonWriter& json);

}  // namespace steward::jobinfo
