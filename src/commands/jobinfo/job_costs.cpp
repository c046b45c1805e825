#include "commands/jobinfo/job_costs.h"

#include <unistd.h>

#include <csignal>
#include <ranges>

#include "core/cli/table.h"
#include "core/http/client.h"
#include "server/client/bill_request.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

/// By job id and time of submission.
using Charges = std::map<std::pair<uint64_t, UnixTime>, Money>;

billing::Request request_for(const JobHistories& jobs) {
  const auto [first, last] =
      std::ranges::minmax_element(jobs, {}, [](const JobHistory& job) { return job.latest().id; });
  const auto oldest =
      std::ranges::min_element(jobs, {}, [](const JobHistory& job) { return job.runs[0].submit; });
  return {{{"command", "costs"},
           {"uid", std::to_string(first->latest().uid)},
           {"first", std::to_string(first->latest().id)},
           {"last", std::to_string(last->latest().id)},
           {"since", std::to_string(oldest->runs[0].submit)}}};
}

Charges ask(const Address& address, billing::Request request, std::string& currency) {
  Charges charges;
  do {
    const auto handler = std::signal(SIGPIPE, SIG_IGN);
    const auto reply = http::ask(address, slurm::munge_socket(), billing::Request::kPath,
                                 request.serialized(), std::chrono::seconds(2));
    std::signal(SIGPIPE, handler);
    if (!reply) throw Error("stewardd does not answer at {}", address.text());
    const auto page = cli::Table::deserialize(*reply);
    for (const Strings& row : page.rows) {
      charges[{parse_number(row.at(0)).value_or(0), parse_number(row.at(1)).value_or(0)}] =
          Money::parse(row.at(2)).value_or(Money());
      currency = row.at(3);
    }
    request.fields["next"] = page.next;
  } while (!request["next"].empty());
  return charges;
}

/// A run that was resized has a charge for each size.
void add_up(const Charges& charges, JobHistory& job) {
  UnixTime until = job.latest().end + 1;
  if (!job.latest().is_over()) until = std::numeric_limits<UnixTime>::max();
  for (MeasuredRun& run : std::views::reverse(job.runs)) {
    for (auto charge = charges.lower_bound({run.id, run.submit});
         charge != charges.end() && charge->first < Charges::key_type(run.id, until); ++charge)
      run.cost = run.cost.value_or(Money()) + charge->second;
    until = run.submit;
  }
}

}  // namespace

bool JobCosts::is_configured() {
  if (!std::exchange(has_read_settings_, true)) {
    ConfigFiles files(find_config(slurm::slurm_conf_path()));
    if (file_exists(files.main_path()) &&
        (files.main()["billing"] || files.main()["service"]["address"]))
      address_ = ServiceSettings::read(files).address;
  }
  return address_.has_value();
}

void JobCosts::fill_in(JobHistories& jobs, jobinfo::Setting& setting) {
  try {
    if (failure_.empty() && !jobs.empty() && is_configured()) {
      const Charges charges = ask(*address_, request_for(jobs), setting.currency);
      for (JobHistory& job : jobs) add_up(charges, job);
      const bool is_own = geteuid() == 0 || geteuid() == jobs[0].latest().uid;
      setting.no_cost = is_own ? "not charged yet" : "not charged yet, or not for you to see";
    }
  } catch (const Error& error) {
    failure_ = error.what();
  }
  if (!failure_.empty()) setting.no_cost = "not known: " + failure_;
}

}  // namespace steward::commands
