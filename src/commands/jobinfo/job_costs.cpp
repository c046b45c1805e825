#include "commands/jobinfo/job_costs.h"

#include <unistd.h>

#include <ranges>

#include "server/client/costs.h"
#include "server/client/locate.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

billing::CostQuery cost_query_for(const JobHistories& jobs) {
  const auto [first, last] =
      std::ranges::minmax_element(jobs, {}, [](const JobHistory& job) { return job.latest().id; });
  const auto oldest =
      std::ranges::min_element(jobs, {}, [](const JobHistory& job) { return job.runs[0].submit; });
  return {first->latest().uid,  first->latest().id, last->latest().id, oldest->runs[0].submit, {},
          slurm::cluster_name()};
}

/// A run that was resized has a charge for each size.
void add_costs(const billing::RunCosts& costs, JobHistory& job) {
  const auto& charges = costs.by_run;
  UnixTime until = job.latest().end + 1;
  if (!job.latest().is_over()) until = std::numeric_limits<UnixTime>::max();
  for (MeasuredRun& run : std::views::reverse(job.runs)) {
    for (auto charge = charges.lower_bound({run.id, run.submit});
         charge != charges.end() && charge->first < std::pair(int64_t{run.id}, until); ++charge)
      run.cost = run.cost.value_or(Money()) + charge->second;
    until = run.submit;
  }
}

}  // namespace

bool JobCosts::is_configured() {
  if (!std::exchange(has_read_settings_, true)) {
    std::optional<ConfigFiles> files = server::client_config(find_config(slurm::slurm_conf_path()));
    expects_billing_ = files.has_value();
    if (!files || files->main()["billing"] || files->main()["service"]["address"])
      stewardd_ = server::client_for(files);
  }
  return stewardd_.has_value();
}

void JobCosts::fill_in(JobHistories& jobs, jobinfo::Setting& setting) {
  try {
    if (failure_.empty() && !jobs.empty() && is_configured()) {
      const billing::RunCosts costs = billing::ask_for_costs(*stewardd_, cost_query_for(jobs));
      setting.currency = costs.currency;
      for (JobHistory& job : jobs) add_costs(costs, job);
      const bool is_own = geteuid() == 0 || geteuid() == jobs[0].latest().uid;
      setting.no_cost = is_own ? "not charged yet" : "not charged yet, or not for you to see";
    }
  } catch (const Error& error) {
    failure_ = error.what();
  }
  if (!failure_.empty() && expects_billing_) setting.no_cost = "not known: " + failure_;
}

}  // namespace steward::commands
