#include "commands/jobinfo/recorded_jobs.h"

#include <unistd.h>

#include <future>
#include <set>

#include "server/client/locate.h"
#include "server/client/measurements.h"
#include "slurm/api/installation.h"
#include "slurm/client/other_cluster.h"

namespace steward::jobinfo {

namespace {

constexpr auto kStewarddTimeout = std::chrono::seconds(2);

using Records = RecordedJobs::Records;

bool begins_complete_answer(const usage::RunPage& page, const usage::RunQuery& query) {
  const uid_t caller = geteuid();
  return std::ranges::all_of(page.runs, [&](const RecordedRun& run) {
    const UnixTime needed_from = query.array_id != 0 ? run.record.submit : query.since;
    return needed_from >= page.heading.earliest &&
           (page.heading.shows_all_users || run.record.uid == caller);
  });
}

/// slurmdbd's records replace stewardd's of the same runs. This moves the records out of
/// `recorded`, where their ids and submit times stay.
Records merged_records(std::span<usage::RunPage::Run> recorded, Records recent,
                       slurm::History& history) {
  std::vector<slurm::History::Wanted> incomplete;
  for (const RecordedRun& run : recorded) {
    if (!run.is_whole_record) incomplete.push_back(slurm::History::Wanted::of(run.record));
  }
  history.for_each_run(std::move(incomplete),
                       [&](JobRecord& record) { recent.push_back(std::move(record)); });
  std::set<std::pair<uint32_t, UnixTime>> seen;
  std::erase_if(recent, [&](const JobRecord& record) {
    return !seen.emplace(record.id, record.submit).second;
  });
  Records all;
  all.reserve(recorded.size() + recent.size());
  for (RecordedRun& run : recorded) {
    if (run.is_whole_record && !seen.contains({run.record.id, run.record.submit}))
      all.push_back(std::move(run.record));
  }
  std::ranges::move(recent, std::back_inserter(all));
  return all;
}

}  // namespace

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
    if (stewardd_) return ask_for_runs(*stewardd_, query, kStewarddTimeout);
  } catch (const Error& error) {
    give_up(error);
  }
  return {};
}

void RecordedJobs::give_up(const Error& error) {
  failure_ = error.what();
  stewardd_.reset();
}

std::optional<Records> RecordedJobs::find(usage::RunQuery query, slurm::History& history,
                                          const AskSince& ask_since) {
  constexpr size_t kFewestRuns = 100;
  runs_.clear();
  query.page_size = kFewestRuns;
  usage::RunPage page = ask(query);
  if (!page.heading.has_more || !begins_complete_answer(page, query)) return std::nullopt;
  query.page_size = usage::RunQuery::kRunsOnAPage;
  const UnixTime latest = page.heading.latest;
  auto rest = std::async(std::launch::async, [&] {
    add_later_pages(stewardd_.value(), query, kStewarddTimeout, page);
  });
  Records recent = ask_since(latest);
  try {
    rest.get();
  } catch (const Error& error) {
    give_up(error);
    return std::nullopt;
  }
  runs_ = std::move(page.runs);
  return merged_records(runs_, std::move(recent), history);
}

void RecordedJobs::fill_in(JobHistories& jobs, bool wants_series) {
  shows_all_ = geteuid() == 0 || (!jobs.empty() && jobs[0].latest().uid == geteuid());
  try {
    usage::add_measurements(jobs, wants_series, std::exchange(runs_, {}),
                            [&](const usage::RunQuery& query) { return ask(query); });
  } catch (const Error& error) {
    give_up(error);
  }
}

std::string RecordedJobs::why_not_measured() const {
  if (!is_expected_) return "";
  if (!failure_.empty()) return failure_;
  return shows_all_ ? "stewardd has no report of this run"
                    : "stewardd has no report of this run that you may see";
}

}  // namespace steward::jobinfo
