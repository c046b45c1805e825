#include <fmt/core.h>

#include "commands/jobinfo/amounts.h"
#include "commands/jobinfo/views.h"
#include "core/cli/layout.h"
#include "core/cli/table.h"

namespace steward::jobinfo {

std::string table_text(const JobHistories& jobs, const Setting& setting) {
  constexpr size_t kMaxNameLength = 24;
  const auto percent = [](std::optional<double> share) {
    return share ? fmt::format("{:.0f}", *share * 100) : "";
  };
  const bool has_reruns =
      std::ranges::any_of(jobs, [](const JobHistory& job) { return job.runs.size() > 1; });
  const bool has_cache = std::ranges::any_of(
      jobs, [](const JobHistory& job) { return job.latest().usage.memory_includes_cache; });
  const bool has_gpus = std::ranges::any_of(
      jobs, [](const JobHistory& job) { return job.latest().gpu_efficiency().has_value(); });
  cli::Table table{.columns = {{"job"},
                               {"name"},
                               {"partition"},
                               {"state"},
                               {"runs", true, !has_reruns},
                               {"start"},
                               {"elapsed"},
                               {"cores", true},
                               {"memory"},
                               {"cpu%", true},
                               {has_cache ? "mem+cache%" : "mem%", true},
                               {"gpu%", true, !has_gpus},
                               {"time%", true},
                               {"cost", true, setting.no_cost.empty()}}};
  for (const JobHistory& job : jobs) {
    const MeasuredRun& run = job.latest();
    const std::optional<Money> cost = job.cost();
    table.rows.push_back(
        {run.label(), std::string(cli::first_characters(run.name, kMaxNameLength)), run.partition,
         run.state, std::to_string(job.runs.size()), timestamp_text(run.start),
         run.start == 0 ? kUnknown : duration_text(run.seconds_used), std::to_string(run.cores()),
         reserved_memory_text(run), percent(run.usage.cpu_efficiency),
         percent(run.usage.memory_efficiency), percent(run.gpu_efficiency()),
         percent(run.usage.time_efficiency), cost ? cost_text(*cost) : ""});
  }
  return cli::TableWriter(cli::Format::text).page(table);
}

}  // namespace steward::jobinfo
