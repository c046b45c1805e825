#include "commands/jobinfo/for_stewardd.h"

#include "commands/jobinfo/finder.h"
#include "commands/jobinfo/hardware.h"
#include "commands/jobinfo/report.h"
#include "slurm/api/installation.h"

namespace steward::jobinfo {
namespace {

Setting measure_without_slurm(JobHistories& jobs, const std::vector<NodeRecord>& nodes,
                              const std::string& currency) {
  add_hardware(jobs, nodes);
  measure(jobs, "", false);
  return {.now = unix_time(),
          .seconds_between_samples = slurm::seconds_between_samples().value_or(0),
          .currency = currency,
          .no_cost = currency.empty() ? "" : "not charged yet"};
}

}  // namespace

void write_for_portal(JobHistories jobs, bool is_whole_array, const std::vector<NodeRecord>& nodes,
                      const std::string& currency, JsonWriter& json) {
  const Setting setting = measure_without_slurm(jobs, nodes, currency);
  is_whole_array ? json.array([&] { write_json(ArraySummary::of(jobs), setting, json); })
                 : json.array(jobs, [&](const JobHistory& job) { write_json(job, setting, json); });
}

std::vector<Facts> report_for_mail(JobHistories jobs, bool is_whole_array,
                                   const std::vector<NodeRecord>& nodes,
                                   const std::string& currency) {
  const Setting setting = measure_without_slurm(jobs, nodes, currency);
  if (is_whole_array) return {report_on(ArraySummary::of(jobs), setting).facts()};
  std::vector<Facts> tables;
  for (const JobHistory& job : jobs) tables.push_back(reports_on(job, "", setting).at(0).facts());
  return tables;
}

}  // namespace steward::jobinfo
