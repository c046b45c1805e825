// `steward usage replay`: what the actions of a steward.yaml would have done to past runs.
#include <cmath>

#include "commands/usage/job_scope.h"
#include "commands/usage/usage.h"
#include "core/cli/since.h"
#include "server/client/locate.h"
#include "server/client/usage_queries.h"
#include "server/usage/idle_rule.h"
#include "slurm/api/installation.h"
#include "slurm/client/client.h"

namespace steward::commands {
namespace {

/// The keys of conditions that as_submitted() can answer.
constexpr auto kRecordedKeys = std::to_array<std::string_view>(
    {"user", "group", "account", "partition", "qos", "name", "kind", "nodes", "cpus", "gpus",
     "gpu_type", "memory", "time", "time_limit", "date", "weekday", "hour"});

/// Slurm's accounting keeps only a part of what a job asked for.
JobRecord as_submitted(const RecordedRun& run) {
  JobRecord job = run.record;
  JobSpec spec{.account = job.account,
               .name = job.name,
               .partition = job.partition,
               .qos = run.qos,
               .min_cpus = job.cpus,
               .min_mem_per_node = job.memory / std::max<uint64_t>(job.node_count, 1),
               .min_nodes = job.node_count,
               .time_limit = job.minutes_allowed};
  if (job.gpus > 0)
    spec.tres_per_job =
        fmt::format("gres/gpu:{}{}", job.gpu_types.empty() ? "" : job.gpu_types[0] + ':', job.gpus);
  job.request = std::make_shared<JobSpec>(std::move(spec));
  return job;
}

struct Saving {
  double cpu_hours = 0;
  double gpu_hours = 0;
  Money money;

  static Saving of(const RecordedRun& run, int64_t cancelled) {
    const JobRecord& job = run.record;
    const auto seconds = static_cast<double>(
        std::clamp<int64_t>(job.end - job.start - cancelled, 0, job.seconds_used));
    const double share = seconds / static_cast<double>(std::max<int64_t>(job.seconds_used, 1));
    return {seconds / 3600 * static_cast<double>(job.cpus),
            seconds / 3600 * static_cast<double>(job.gpus),
            {std::llround(static_cast<double>(run.cost.value_or(Money()).units) * share)}};
  }

  Strings cells(const std::string& currency) const {
    return {fmt::format("{:.2f}", cpu_hours), fmt::format("{:.2f}", gpu_hours),
            currency.empty() ? "" : in_cents(money).text(2), currency};
  }
};

class UsageReplay {
 public:
  UsageReplay(std::vector<usage::Action> actions, std::string currency)
      : actions_(std::move(actions)),
        currency_(std::move(currency)),
        cluster_(slurm::live_client().cluster()) {
    const auto asks_about_account = [](const usage::Action& each) {
      return contains(each.condition_keys, "account");
    };
    if (std::ranges::any_of(actions_, asks_about_account))
      accounts_ = slurm::live_client().connect()->account_tree();
  }

  void add(const RecordedRun& run) {
    const JobRecord job = as_submitted(run);
    if (cluster_.find(job.partition) == nullptr)
      cluster_.partitions.push_back({.name = job.partition});
    const usage::Action* first = nullptr;
    int64_t cancelled = INT64_MAX;
    bool is_warned = false;
    bool is_undecided = false;
    for (const usage::Action& action : actions_) {
      const usage::Replayed found =
          usage::replay(action, job, run.measurement.value_or(Measurement()));
      if (!found.warned || !action.can_apply_to(job)) continue;
      try {
        if (!action.covers(job, cluster_, accounts_, job.start + *found.warned)) continue;
      } catch (const std::runtime_error&) {
        is_undecided = true;  // For example, the user no longer exists.
        continue;
      }
      is_warned = true;
      if (found.cancelled.value_or(INT64_MAX) >= cancelled) continue;
      first = &action;
      cancelled = *found.cancelled;
    }
    warned_ += is_warned ? 1 : 0;
    undecided_ += is_undecided ? 1 : 0;
    if (first != nullptr) add_row(run, *first, cancelled);
  }

  cli::Table finish() && {
    const bool lacks_money = currency_.empty();
    table_.columns = {{"job"},
                      {"user"},
                      {"account", false, true},
                      {"action"},
                      {"cancelled_at"},
                      {"state"},
                      {"worked_later"},
                      {"saved_cpu_hours", true},
                      {"saved_gpu_hours", true},
                      {"saved", true, lacks_money},
                      {"currency", false, lacks_money}};
    if (table_.rows.size() > 1) {
      table_.totals = {"Total", "", "", "", "", "", ""};
      std::ranges::move(total_.cells(currency_), std::back_inserter(table_.totals));
    }
    table_.notes = {fmt::format("These actions would have warned about {}, and cancelled {}.",
                                counted(warned_, "run"), table_.rows.size())};
    if (worked_later_ > 0)
      table_.notes.push_back(
          fmt::format("{} of these runs became busy again later, and would have lost that work.",
                      worked_later_));
    if (undecided_ > 0)
      table_.notes.push_back(fmt::format("Left out, because a condition could not be tested: {}.",
                                         counted(undecided_, "run")));
    note_unrecorded_keys();
    return std::move(table_);
  }

 private:
  void add_row(const RecordedRun& run, const usage::Action& action, int64_t cancelled) {
    const JobRecord& job = run.record;
    const std::optional<Span> tail = run.measurement.value().idle_until_exit(job, action.idle);
    const bool worked_later = !tail || tail->from > static_cast<double>(cancelled);
    worked_later_ += worked_later ? 1 : 0;
    const Saving saving = Saving::of(run, cancelled);
    total_ = {total_.cpu_hours + saving.cpu_hours, total_.gpu_hours + saving.gpu_hours,
              total_.money + saving.money};
    Strings& row = table_.rows.emplace_back(Strings{job.label(), job.user, job.account, action.name,
                                                    time_text(job.start + cancelled), job.state,
                                                    worked_later ? "yes" : "no"});
    std::ranges::move(saving.cells(currency_), std::back_inserter(row));
  }

  void note_unrecorded_keys() {
    for (const usage::Action& action : actions_) {
      for (const std::string& key : action.condition_keys) {
        if (!contains(kRecordedKeys, key))
          table_.notes.push_back(fmt::format(
              "stewardd does not record a job's '{}', so {} was tried as if no job had set it.",
              key, action.name));
      }
    }
  }

  std::vector<usage::Action> actions_;
  std::string currency_;
  Cluster cluster_;
  AccountTree accounts_;
  cli::Table table_;
  Saving total_;
  uint64_t warned_ = 0;
  uint64_t worked_later_ = 0;
  uint64_t undecided_ = 0;
};

}  // namespace

int replay_usage(const std::string& config, const UsageOptions& options) {
  ConfigFiles proposal(config);
  std::vector<usage::Action> actions = usage::Settings::read_actions(proposal, read_job_scope);
  if (actions.empty()) throw Error("{} has no usage.actions to try", config);
  // A file with only the actions to try does not say where stewardd is.
  std::optional<ConfigFiles> files =
      proposal.main().has("service") ? proposal
                                     : server::client_config(find_config(slurm::slurm_conf_path()));
  const usage::RunQuery query{
      .since = cli::read_since(options.since),
      .idle_seconds = std::ranges::min(actions, {}, &usage::Action::warn_after).warn_after};
  constexpr auto kTimeout = std::chrono::minutes(5);
  const http::Client stewardd = server::client_for(files);
  usage::RunPage past = ask_for_runs(stewardd, query, kTimeout);
  add_later_pages(stewardd, query, kTimeout, past);
  UsageReplay replay(std::move(actions), past.heading.currency);
  for (const RecordedRun& run : past.runs) replay.add(run);
  cli::Table table = std::move(replay).finish();
  table.notes.push_back(coverage_note(query.since, past.heading.earliest, past.heading.latest));
  if (!past.heading.shows_all_users)
    table.notes.emplace_back("It has only the runs that you may see.");
  cli::print_table(table, options.format);
  return 0;
}

}  // namespace steward::commands
