#include "server/notify/job_mail/job_notice.h"

namespace steward::notify {
namespace {

/// Slurm calls its MailProg within seconds, but a busy controller may take minutes.
constexpr int64_t kLongestMailDelay = 600;

/// The job may have run before, and may run again by now.
std::optional<MeasuredRun> run_that_ended_at(const JobHistory& job, UnixTime time) {
  std::optional<MeasuredRun> found;
  for (const MeasuredRun& run : job.runs) {
    if (const UnixTime began = run.start != 0 ? run.start : run.end; began != 0 && began <= time)
      found = run;
  }
  return found && (found->end == 0 || found->end >= time - kLongestMailDelay) ? found
                                                                              : std::nullopt;
}

/// A word of a person's name must not be taken for a user's name.
Strings addresses_in(const std::string& text) {
  constexpr size_t kMostRecipients = 10;
  Strings addresses;
  for (const std::string_view item : split(text, ",;")) {
    const std::vector<std::string_view> words = split(item, " <>");
    const bool may_be_user = words.size() == 1 && !contains(text, '<');
    for (const std::string_view word : words) {
      if (http::is_mail_address(word) && (may_be_user || contains(word, '@')) &&
          !contains(addresses, word) && addresses.size() < kMostRecipients)
        addresses.emplace_back(word);
    }
  }
  return addresses;
}

std::string what_happened(const JobEvent& event) {
  const std::string type = event["MAIL_TYPE"];
  if (type == "Requeued") return event.is_whole_array ? "had requeued tasks" : "was requeued";
  if (type == "Invalid dependency") return "has an invalid dependency";
  if (type == "StageOut/Teardown") return "finished its stage-out";
  // For an array, Slurm gives the state of only one task.
  const bool has_state =
      (type == "Ended" || type == "Failed") && !event.is_whole_array && !event["STATE"].empty();
  return has_state ? fmt::format("{} ({})", lowercase(type), event["STATE"]) : lowercase(type);
}

Facts facts_of(const JobEvent& event) {
  Facts facts;
  const auto add = [&](const char* label, const char* variable) {
    if (std::string value = event[variable]; !value.empty())
      facts.push_back({label, std::move(value)});
  };
  add("Name", "NAME");
  add("User", "USER");
  add("Account", "ACCOUNT");
  add("Partition", "PARTITION");
  if (event.is_whole_array) return facts;
  add("Nodes", "NODELIST");
  add("Wait time", "QUEUED_TIME");
  add("Used walltime", "RUN_TIME");
  add("Exit code", "EXIT_CODE_MAX");
  return facts;
}

}  // namespace

bool ends_a_run(const JobEvent& event) {
  return contains(std::array{"Ended", "Failed", "Requeued"}, event["MAIL_TYPE"]);
}

JobHistories jobs_of(const JobEvent& event, std::vector<JobRecord> records) {
  std::vector<JobRecord> named;
  for (JobRecord& record : records) {
    if (std::to_string(record.uid) == event["UID"] && record.narrow_to(event.id))
      named.push_back(std::move(record));
  }
  JobHistories jobs = combine_records(std::move(named), {});
  keep_latest_submission(jobs);
  if (event.is_whole_array) return jobs;
  JobHistories ended;
  for (const JobHistory& job : jobs) {
    if (auto run = run_that_ended_at(job, event.time)) ended.push_back({{*std::move(run)}});
  }
  return ended;
}

bool have_ended(const JobHistories& jobs) {
  return !jobs.empty() && std::ranges::all_of(jobs, [](const JobHistory& job) {
    const MeasuredRun& run = job.latest();
    return run.is_over() && !run.partition.empty() &&
           std::ranges::count(run.steps, 0, &StepRecord::end) == 0;
  });
}

Notice notice_of(const JobEvent& event, std::vector<Facts> report) {
  const std::string headline = fmt::format("{} {} {}", event.is_whole_array ? "Array" : "Job",
                                           event.label(), what_happened(event));
  Notice notice{
      .topic = Topic::job,
      .subject = fmt::format("{}: {}", headline, truncate(event["NAME"], 100)),
      .paragraphs = {fmt::format("{}. 'jobinfo {}' shows its present state.", headline,
                                 event.label())},
      .tables = report.empty() ? std::vector<Facts>{facts_of(event)} : std::move(report),
      .details = {{"job", event.label()}, {"event", event["MAIL_TYPE"]}, {"user", event["USER"]}},
      .recipients = addresses_in(event.recipients)};
  if (const std::string directory = event["WORK_DIR"]; !directory.empty())
    notice.tables.back().push_back({"Directory", directory});
  return notice;
}

}  // namespace steward::notify
