#include "commands/jobinfo/command.h"

#include <unistd.h>

#include <array>
#include <variant>

#include "commands/jobinfo/finder.h"
#include "commands/jobinfo/job_costs.h"
#include "commands/jobinfo/node_faults.h"
#include "core/cli/layout.h"
#include "core/cli/options.h"
#include "core/cli/program.h"
#include "core/cli/since.h"
#include "core/os/unix_users.h"
#include "slurm/api/installation.h"
#include "slurm/client/other_cluster.h"

namespace steward::jobinfo {
namespace {

constexpr int kNoSuchJob = 1;
constexpr int kLookupFailed = 2;

constexpr cli::Program kProgram{.name = "jobinfo",
                                .synopsis =
                                    "jobinfo [-M CLUSTER] [--json] [--table] ID...\n       "
                                    "jobinfo --series [--json] ID\n       "
                                    "jobinfo [-M CLUSTER] [--json] [-u USER] [--since WHEN]",
                                .usage_status = 1,
                                .failure_status = kLookupFailed};

constexpr std::string_view kAbout = R"(
Shows what jobs asked for and used, why they wait or failed, and what to ask for next time.
An ID is a job (12), a task of an array (12_3), a component (12+1) or a step (12.0);
from Slurm 26.05 also a SLUID. A whole array is shown as a summary.
Exits 1 for no such job or a wrong argument, and 2 if Slurm cannot be reached.

)";

constexpr auto kOptions = std::to_array<Option>({
    {"-u --user", "USER", "Show a table of this user's jobs [your own]"},
    {"--since", "WHEN", "Only jobs that had not ended by this time: 7d, 12h, 2026-03-31 [7d]"},
    {"-M --cluster", "CLUSTER", "Show jobs of another cluster that has the same slurmdbd"},
    {"--table", "", "Show one row for each job, and for each task of an array"},
    {"--series", "", "Print what one job used over time, as CSV"},
    {"--json", "", "Print JSON"},
    {"-h --help", "", "Print this help"},
});

using AnyId = std::variant<JobId, Sluid>;

AnyId read_id(const std::string& word) {
  if (const auto id = JobId::parse(word)) return *id;
  const auto sluid = Sluid::parse(word);
  if (!sluid) throw UsageError("{} is not a job id", excerpt(word));
  if (!slurm::knows_sluids())
    throw UsageError("{} is a SLUID, which Slurm can look up only from 26.05", excerpt(word));
  return *sluid;
}

uid_t read_user(const std::string& word) {
  try {
    return uid_of(word);
  } catch (const Error& error) {
    throw UsageError("{}", error.what());
  }
}

class Printer {
 public:
  Printer(bool is_json, bool is_table, RecordedJobs& recorded)
      : is_json_(is_json), is_table_(is_table), recorded_(recorded) {
    slurm::start_client();
    setting_.seconds_between_samples = slurm::seconds_between_samples().value_or(0);
  }

  /// Returns false if there is no job to show.
  bool show(JobHistories jobs, const JobId& id) {
    constexpr size_t kMaxLiveJobs = 16;  // Each one needs a request to its nodes.
    const bool is_array = !is_table_ && !jobs.empty() && jobs[0].latest().array_id == id.number &&
                          !jobs.back().latest().tasks.empty() && id.tasks.size() != 1 &&
                          id.step.empty();
    if (id.step.empty()) {
      recorded_.fill_in(jobs, setting_.has_bars && !is_array && !is_table_ && !is_json_);
      setting_.not_measured = recorded_.why_not_measured();
    }
    measure(jobs, id.step, !is_array && running_among(jobs) <= kMaxLiveJobs);
    if (jobs.empty()) return false;
    if (id.step.empty()) costs_.fill_in(jobs, setting_);
    if (!is_array && !is_table_) faults_.fill_in(jobs);
    if (is_array) {
      const auto summary = ArraySummary::of(jobs);
      print(is_json_ ? json_of(summary) : summary_text(summary, setting_));
    } else if (is_table_ && !is_json_) {
      std::ranges::move(jobs, std::back_inserter(rows_));
    } else {
      for (const JobHistory& job : jobs)
        print(is_json_ ? json_of(job) : report_text(job, id.step, setting_));
    }
    return true;
  }

  void finish() const {
    cli::print(table_text(rows_, setting_));
    if (is_json_) cli::print(has_printed_ ? "\n]\n" : "[]\n");
  }

 private:
  static size_t running_among(const JobHistories& jobs) {
    return std::ranges::count_if(jobs,
                                 [](const JobHistory& job) { return job.latest().holds_nodes(); });
  }

  template <class Subject>
  std::string json_of(const Subject& subject) const {
    std::string text;
    JsonWriter json(text);
    write_json(subject, setting_, json);
    return text;
  }

  void print(const std::string& text) {
    if (is_json_) cli::print(has_printed_ ? "," : "[");
    if (std::exchange(has_printed_, true) || is_json_) cli::print("\n");
    cli::print(text);
  }

  bool is_json_;
  bool is_table_;
  RecordedJobs& recorded_;
  bool has_printed_ = false;
  JobHistories rows_;
  JobCosts costs_;
  NodeFaults faults_;
  Setting setting_{.now = unix_time(),
                   .palette = cli::Palette::for_stdout(),
                   .has_bars = cli::is_terminal(STDOUT_FILENO)};
};

void warn_if_incomplete(const Finder& finder) {
  for (const std::string& warning : finder.warnings())
    cli::print_error("the output may be incomplete, because {}", warning);
}

int show_user(const Arguments& arguments) {
  const uid_t uid = arguments.has("-u") ? read_user(*arguments.last("-u")) : geteuid();
  const UnixTime since = cli::read_since(arguments.last("--since").value_or("7d"));
  RecordedJobs recorded;
  Printer printer(arguments.has("--json"), true, recorded);
  Finder finder(&recorded);
  if (!printer.show(finder.of_user(uid, since), {}))
    cli::print_error("{} has no jobs since {}", user_name_or_number(uid), time_text(since));
  printer.finish();
  warn_if_incomplete(finder);
  return 0;
}

bool show_job(const AnyId& any, Finder& finder, Printer& printer) {
  if (const auto* id = std::get_if<JobId>(&any)) return printer.show(finder.find(*id), *id);
  const auto& sluid = std::get<Sluid>(any);
  JobHistories jobs = finder.find(sluid);
  if (jobs.empty()) return false;
  JobId id = jobs[0].latest().own_id();
  id.step = sluid.step;
  return printer.show(std::move(jobs), id);
}

int show_jobs(const Arguments& arguments) {
  std::vector<AnyId> ids;
  std::ranges::transform(arguments.operands, std::back_inserter(ids), read_id);
  RecordedJobs recorded;
  Printer printer(arguments.has("--json"), arguments.has("--table"), recorded);
  Finder finder(&recorded);
  int status = 0;
  for (size_t index = 0; index < ids.size(); ++index) {
    const std::string which = ids.size() > 1 ? ": " + arguments.operands[index] : "";
    try {
      if (show_job(ids[index], finder, printer)) continue;
      cli::flush();
      std::fputs(fmt::format("No such job{}\n", which).c_str(), stderr);
      status = std::max(status, kNoSuchJob);
    } catch (const Error& error) {
      cli::print_error("{}{}", error.what(), which);
      status = kLookupFailed;
    }
  }
  printer.finish();
  if (status != kLookupFailed) warn_if_incomplete(finder);
  return status;
}

int show_series(const Arguments& arguments) {
  if (arguments.operands.size() != 1 || arguments.has("--table"))
    throw UsageError("--series takes one job id, and no --table");
  const AnyId id = read_id(arguments.operands[0]);
  if (std::visit([](const auto& each) { return !each.step.empty(); }, id))
    throw UsageError("a series is of a whole job, and not of a step");
  JobHistories jobs = std::visit([](const auto& each) { return Finder().find(each); }, id);
  if (jobs.size() > 1)
    throw UsageError("{} has {} tasks or components; name one, such as {}", arguments.operands[0],
                     jobs.size(), jobs[0].latest().label());
  if (jobs.empty()) {
    std::fputs("No such job\n", stderr);
    return kNoSuchJob;
  }
  if (jobs[0].runs[0].start == 0)
    throw Error("there is no series, because the job has not started");
  RecordedJobs recorded;
  recorded.fill_in(jobs, true);
  const cli::Table table = series_table(jobs[0]);
  if (table.rows.empty()) {
    const std::string cause = jobs[0].latest().measurement
                                  ? "it is older than usage.keep, or nothing could be measured"
                                  : recorded.why_not_measured();
    throw Error("there is no series, because {}",
                cause.empty() ? "no stewardd of this cluster measures usage" : cause);
  }
  cli::print_table(table, arguments.has("--json") ? cli::Format::json : cli::Format::csv);
  return 0;
}

int show_requested(const Strings& words) {
  const auto arguments = Arguments::parse(words, kOptions, Arguments::Order::any);
  if (arguments.has("-h")) {
    cli::print(fmt::format("Usage: {}\n{}{}", kProgram.synopsis, kAbout, options_help(kOptions)));
    return 0;
  }
  const bool is_by_user = arguments.has("-u") || arguments.has("--since");
  if (is_by_user != arguments.operands.empty())
    throw UsageError("give either job ids, or -u or --since");
  if (const auto cluster = arguments.last("-M")) slurm::use_cluster(*cluster);
  if (arguments.has("--series")) return show_series(arguments);
  return is_by_user ? show_user(arguments) : show_jobs(arguments);
}

}  // namespace

void run_command(const Strings& words) {
  cli::run(kProgram, [&] { return show_requested(words); });
}

}  // namespace steward::jobinfo
