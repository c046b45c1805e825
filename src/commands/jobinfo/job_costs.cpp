#include "commands/jobinfo/job_costs.h"

#include <unistd.h>

#include "server/client/costs.h"
#include "server/client/locate.h"
#include "slurm/api/installation.h"

namespace steward::jobinfo {

bool JobCosts::is_configured() {
  if (!std::exchange(has_read_settings_, true)) {
    std::optional<ConfigFiles> files = server::client_config(find_config(slurm::slurm_conf_path()));
    expects_billing_ = files.has_value();
    if (!files || files->main()["billing"] || files->main()["service"]["address"])
      stewardd_ = server::client_for(files);
  }
  return stewardd_.has_value();
}

void JobCosts::fill_in(JobHistories& jobs, Setting& setting) {
  try {
    if (failure_.empty() && !jobs.empty() && is_configured()) {
      setting.currency = billing::add_costs(jobs, slurm::cluster_name(), [&](const auto& query) {
        return billing::ask_for_costs(*stewardd_, query);
      });
      const bool is_own = geteuid() == 0 || geteuid() == jobs[0].latest().uid;
      setting.no_cost = is_own ? "not charged yet" : "not charged yet, or not for you to see";
    }
  } catch (const Error& error) {
    failure_ = error.what();
  }
  if (!failure_.empty() && expects_billing_) setting.no_cost = "not known: " + failure_;
}

}  // namespace steward::jobinfo
