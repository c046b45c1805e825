#include "server/usage/notices.h"

namespace steward::usage {
namespace {

std::string length_text(int64_t seconds) {
  if (seconds < 120) return counted(static_cast<uint64_t>(seconds), "second");
  if (seconds < 7200) return counted(static_cast<uint64_t>(seconds / 60), "minute");
  return fmt::format("{:.3g} hours", static_cast<double>(seconds) / 3600);
}

std::string unused_text(int64_t unused, int64_t reserved, double per_hour, std::string_view unit) {
  return fmt::format("{:.0f} of {:.0f} {}", static_cast<double>(unused) / per_hour,
                     static_cast<double>(reserved) / per_hour, unit);
}

Facts facts_of(const Waste& waste, const std::string& currency) {
  Facts facts{
      {"Unused CPUs", unused_text(waste.unused_cpu_seconds, waste.cpu_seconds, 3600, "CPU hours")}};
  if (waste.gpu_seconds > 0)
    facts.push_back({"Unused GPUs",
                     unused_text(waste.unused_gpu_seconds, waste.gpu_seconds, 3600, "GPU hours")});
  facts.push_back({"Unused memory", unused_text(waste.unused_memory_seconds, waste.memory_seconds,
                                                3600 * 1024, "GiB hours")});
  if (!currency.empty())
    facts.push_back({"Cost of that", fmt::format("{} of {} {}", in_cents(waste.wasted).text(2),
                                                 in_cents(waste.cost).text(2), currency)});
  return facts;
}

}  // namespace

std::string idle_cause(const Action& action, int64_t seconds) {
  return fmt::format("its {} have been idle for {}", action.resource_name(), length_text(seconds));
}

notify::Notice idle_notice(const JobRecord& job, const std::string& owner, const Action& action,
                           int64_t seconds, IdleStep step, UnixTime now) {
  const bool is_warning = step == IdleStep::warn;
  notify::Notice notice{
      .topic = notify::Topic::waste,
      .subject = is_warning ? fmt::format("Job {} is not using its {}", job.label(),
                                          action.resource_name())
                            : fmt::format("Job {} is cancelled, because its {} were idle",
                                          job.label(), action.resource_name()),
      .paragraphs = {fmt::format("Job {} of {} holds resources that other jobs could use, and {}.",
                                 job.label(), owner, idle_cause(action, seconds))},
      .tables = {{{"Name", job.name},
                  {"Partition", job.partition},
                  {"Nodes", job.nodes},
                  {"Start", time_text(job.start)}}},
      .details = {{"event", is_warning ? "idle" : "cancelled"},
                  {"action", action.name},
                  {"job", job.label()},
                  {"user", owner},
                  {"idle_seconds", std::to_string(seconds)}},
      .recipients = {owner}};
  if (!is_warning) {
    notice.paragraphs.emplace_back("It has stayed idle since the warning, so it is cancelled now.");
  } else if (action.cancel_after) {
    notice.paragraphs.push_back(fmt::format(
        "If it stays idle, it will be cancelled at {} or a little later. It is not cancelled if it "
        "uses its {} before then.",
        time_text(now + *action.cancel_after - action.warn_after), action.resource_name()));
  } else {
    notice.paragraphs.push_back(
        fmt::format("If you no longer need it, end it with 'scancel {}'.", job.label()));
  }
  notice.paragraphs.push_back(fmt::format("'jobinfo {}' shows what it has used.", job.label()));
  return notice;
}

notify::Notice weekly_notice(const std::string& user, Day monday, const WasteRanking& jobs) {
  notify::Notice notice{
      .topic = notify::Topic::waste,
      .subject =
          fmt::format("What the jobs of {} did not use in the week of {}", user, monday.text()),
      .paragraphs =
          {fmt::format("{} of {} ended from {} to {}. Much of what they reserved was not used. "
                       "Jobs that ask for less start sooner.",
                       counted(static_cast<uint64_t>(jobs.total.runs), "measured job"), user,
                       monday.text(), monday.plus_days(6).text()),
           "Below are the totals, and the jobs that left most unused. 'jobinfo ID' says what "
           "to ask for next time."},
      .tables = {facts_of(jobs.total, jobs.currency)},
      .details = {{"event", "weekly"}, {"user", user}, {"week", monday.text()}},
      .recipients = {user}};
  for (const auto& [label, waste] : jobs.rows) {
    Facts& facts = notice.tables.emplace_back(facts_of(waste, jobs.currency));
    facts.insert(facts.begin(), {"Job", label});
  }
  return notice;
}

}  // namespace steward::usage
