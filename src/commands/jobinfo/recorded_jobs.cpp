#include "commands/jobinfo/recorded_jobs.h"

#include <unistd.h>

#include "server/client/locate.h"
#include "server/client/measurements.h"
#include "slurm/api/installation.h"
#include "slurm/client/other_cluster.h"

namespace steward::jobinfo {

/// Gives an empty page if there is no answer.
usage::RunPage RecordedJobs::ask(const usage::RunQuery& query) {
  try {
    if (!std::exchange(has_read_settings_, true) && !slurm::uses_other_cluster()) {
      std::optional<ConfigFiles> files =
          server::client_config(find_config(slurm::slurm_conf_path()));
      is_expected_ = files && files->main().has("usage");
      if (!files || is_expected_ || files->main()["service"]["address"])
        stewardd_ = server::client_for(files);
    }
    if (stewardd_) return ask_for_runs(*stewardd_, query, std::chrono::seconds(2));
  } catch (const Error& error) {
    failure_ = error.what();
    stewardd_.reset();
  }
  return {};
}

std::optional<RecordedJobs::Records> RecordedJobs::take_records(const usage::RunQuery& query) {
  constexpr size_t kFewestRuns = 100;
  usage::RunPage page = ask(query);
  runs_ = std::move(page.runs);
  if (runs_.size() < kFewestRuns) return std::nullopt;
  Records records{.until = page.heading.latest};
  for (const RecordedRun& run : runs_) {
    const UnixTime needed_from = query.array_id != 0 ? run.record.submit : query.since;
    if (needed_from < page.heading.earliest ||
        (!page.heading.shows_all_users && run.record.uid != geteuid()))
      return std::nullopt;
  }
  records.whole.reserve(runs_.size());
  for (RecordedRun& run : runs_) {
    if (run.is_whole_record) {
      // The id and the submit time stay behind, and fill_in() needs no more.
      records.whole.push_back(std::move(run.record));
    } else {
      records.to_ask_for.push_back(slurm::History::Wanted::of(run.record));
    }
  }
  return records;
}

std::optional<RecordedJobs::Records> RecordedJobs::of_array(uint32_t id) {
  return take_records({.array_id = id});
}

std::optional<RecordedJobs::Records> RecordedJobs::of_user(uint32_t uid, UnixTime since) {
  return take_records({.uid = uid, .since = since});
}

void RecordedJobs::fill_in(JobHistories& jobs, bool wants_series) {
  shows_all_ = geteuid() == 0 || (!jobs.empty() && jobs[0].latest().uid == geteuid());
  try {
    if (!wants_series) usage::add_measurements(jobs, runs_);
    usage::add_measurements(jobs, wants_series,
                            [&](const usage::RunQuery& query) { return ask(query); });
  } catch (const Error& error) {
    failure_ = error.what();
  }
}

std::string RecordedJobs::why_not_measured() const {
  if (!is_expected_) return "";
  if (!failure_.empty()) return failure_;
  return shows_all_ ? "stewardd has no report of this run"
                    : "stewardd has no report of this run that you may see";
}

}  // namespace steward::jobinfo
