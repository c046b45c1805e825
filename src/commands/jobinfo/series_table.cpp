#include "commands/jobinfo/views.h"

namespace steward::jobinfo {
namespace {

std::string point_text(std::span<const Series::Point> line, size_t index, Metric metric) {
  if (index >= line.size() || line[index].is_gap()) return "";
  return fmt::format("{:.{}f}", line[index].value, type_of(metric).precision < 1 ? 2 : 0);
}

}  // namespace

cli::Table series_table(const JobHistory& job) {
  // The columns of the whole job are always there, so that scripts can rely on them.
  std::vector<Series::Key> keys;
  keys.reserve(kMetricTypes.size());
  for (size_t metric = 0; metric < kMetricTypes.size(); ++metric)
    keys.push_back({static_cast<Metric>(metric)});
  for (const MeasuredRun& run : job.runs) {
    if (!run.series) continue;
    for (const auto& [key, points] : run.series->lines()) {
      if (!contains(keys, key)) keys.push_back(key);
    }
  }
  cli::Table table{
      .columns = {{"run", true}, {"time"}, {"offset_seconds", true}, {"seconds", true}}};
  for (const Series::Key& key : keys)
    table.columns.push_back(
        {fmt::format("{}{}{}", type_of(key.metric).name, key.gpu.empty() ? "" : ":", key.gpu),
         true});

  for (size_t number = 1; number <= job.runs.size(); ++number) {
    const MeasuredRun& run = job.runs[number - 1];
    for (size_t index = 0; run.series && index < run.series->size(); ++index) {
      const double offset = run.series->step() * static_cast<double>(index);
      Strings& row = table.rows.emplace_back(
          Strings{std::to_string(number), time_text(run.start + static_cast<int64_t>(offset)),
                  fmt::format("{:.10g}", offset), fmt::format("{:.10g}", run.series->step())});
      for (const Series::Key& key : keys)
        row.push_back(point_text(run.series->line(key), index, key.metric));
    }
  }
  return table;
}

}  // namespace steward::jobinfo
