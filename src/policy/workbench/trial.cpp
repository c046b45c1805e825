#include "policy/workbench/trial.h"

#include <unistd.h>

#include <filesystem>

#include "policy/engine/engine.h"
#include "policy/engine/placement.h"
#include "policy/workbench/simulated_controller.h"
#include "slurm/lua/library.h"

namespace steward::workbench {
namespace {

using policy::Answer;
using policy::Decision;
using policy::Record;
using policy::Step;
using slurm::CapturedJob;

ConfigFiles files_of(const std::string& config) {
  const bool is_directory = std::filesystem::is_directory(config);
  if (!is_directory && !config.ends_with(".lua")) return ConfigFiles(config);
  if (!file_exists(config)) throw Error("there is no {}", config);
  std::string text =
      fmt::format("policy: {{rules: [{{use: lua, {}: ", is_directory ? "directory" : "file");
  JsonWriter(text).text(std::filesystem::absolute(config).lexically_normal().string());
  ConfigFiles files(config + " (as a rule)");
  files.supply_main(text + "}]}");
  return files;
}

std::optional<slurm::DefaultMemory> default_memory_of(const Partition& partition) {
  const auto amount = [&](const char* field) {
    const auto* number = std::get_if<double>(&partition.for_scripts.at(field));
    return number == nullptr || *number == 0 ? Number() : static_cast<uint64_t>(*number);
  };
  const slurm::DefaultMemory memory{amount("def_mem_per_cpu"), amount("def_mem_per_node")};
  return memory.per_cpu || memory.per_node ? std::optional(memory) : std::nullopt;
}

/// Does for one attempt what the plugin and slurmctld would.
class Simulation {
 public:
  Simulation(const policy::Policy& policy, Site& site, const Person& owner)
      : policy_(policy), site_(site), owner_(owner), controller_(site.accounting()) {}

  Record submit(CapturedJob& job) {
    Record decided = decide(job, [&](Record& record) {
      job.read_as_submission(owner_.uid, record.request);
      record.request.other_components = components_;
    });
    policy::fill_in_defaults(decided.context, components_.emplace_back(job.spec()));
    return decided;
  }

  Record update(CapturedJob& job, std::span<const CapturedJob> all, CapturedJob changes,
                const Person& sender) {
    changes.sent_by(sender.uid, sender.gid);
    controller_.hold(job);
    Record decided = decide(changes, [&](Record& record) {
      changes.read_as_update(job, sender.uid, record.request);
      for (const CapturedJob& other : all) {
        if (&other != &job) record.request.other_components.push_back(other.spec());
      }
      record.context.sender_is_operator = site_.accounting().operators.contains(sender.uid);
    });
    if (decided.decision.answer == Answer::accept) job.store_update(changes);
    return decided;
  }

  void store(CapturedJob& job) const {
    const JobSpec spec = job.spec();
    const auto partitions = policy::place({}, context(), spec).partitions;
    CapturedJob::Defaults defaults{.user = owner_.user->name, .memory = site_.default_memory()};
    if (!partitions.empty()) {
      defaults.partition = partitions.front()->name;
      defaults.time_limit = partitions.front()->default_time;
      defaults.memory = default_memory_of(*partitions.front()).value_or(defaults.memory);
    }
    defaults.accounting =
        *controller_.accounting_defaults(owner_.uid, text_of(spec.account), defaults.partition);
    job.store(defaults);
  }

  bool lacks_balances() const { return policy_.needs.budget && !funds().budget; }
  bool was_asked_for_jobs() const { return controller_.was_asked_for_jobs(); }

 private:
  /// Only the controller's host has stewardd's snapshot, and a described site has none.
  policy::Funds funds() const {
    const auto& source = policy_.needs.budget;
    if (!source || site_.has_described_users() || access(source->path.c_str(), R_OK) != 0)
      return {};
    return {source->read()};
  }

  policy::Context context() const {
    return {.time = unix_milliseconds(),
            .cluster = site_.cluster(),
            .reservations = site_.reservations(),
            .user = owner_.user,
            .funds = funds()};
  }

  template <class Read>
  Record decide(CapturedJob& sent, const Read& read_request) {
    Record record{.context = context()};
    try {
      read_request(record);
      record.decision = evaluate(record, sent);
      if (onboard(record.decision) && record.decision.answer == Answer::retry)
        record.decision = evaluate_again(record, sent);
      for (const Step& step : record.decision.steps) {
        if (record.decision.answer == Answer::accept && step.takes_effect())
          step.for_each_change([&](const auto& change) { sent.apply(change); });
      }
    } catch (const Error& error) {
      record.decision = Decision::refuse(Refusal::denied, error.what());
    }
    return record;
  }

  Decision evaluate(Record& record, const CapturedJob& sent) const {
    record.context.memberships.clear();
    policy::ask_accounting(policy_, record.request, controller_, record.context);
    return policy::decide(policy_, record.request, record.context, sent.held_by(controller_),
                          policy::Detail::full);
  }

  /// Adds the owner to accounts in the copy of the accounting only. Returns whether a rule asked
  /// for that.
  bool onboard(const Decision& decision) {
    bool has_joined = false;
    for (const Step& step : decision.steps) {
      if (!step.takes_effect()) continue;
      for (const std::string& account : step.accounts_to_join)
        controller_.join(owner_.uid, account);
      has_joined |= !step.accounts_to_join.empty();
    }
    return has_joined;
  }

  /// Decides again, as the plugin does once the user has been added. The result still shows the
  /// accounts that the first decision asked to join.
  Decision evaluate_again(Record& record, const CapturedJob& sent) const {
    Decision second = evaluate(record, sent);
    const std::vector<Step>& first = record.decision.steps;
    for (size_t i = 0; i < std::min(first.size(), second.steps.size()); ++i)
      second.steps[i].accounts_to_join = first[i].accounts_to_join;
    return second;
  }

  const policy::Policy& policy_;
  Site& site_;
  const Person& owner_;
  SimulatedController controller_;
  std::vector<JobSpec> components_;
};

void move_to_work_dir(CapturedJob& job, const Attempt& attempt, const Person& owner) {
  if (attempt.work_dir.empty() || job.spec().work_dir != attempt.command.directory) return;
  const std::string& path = attempt.work_dir;
  const bool from_home = path == "~" || path.starts_with("~/");
  job.apply(
      Edit{&field_of(&JobSpec::work_dir), {}, from_home ? owner.home + path.substr(1) : path});
}

}  // namespace

std::string Round::user_message() const {
  Strings messages;
  for (const Record& record : records) messages.push_back(record.decision.user_message());
  std::erase(messages, "");
  return join(messages, "\n");
}

Workbench::Workbench(Site site, const std::string& config)
    : site_(std::move(site)), client_(site_.clients()) {
  slurm::give_scripts_cluster_name(site_.clients().cluster);
  ConfigFiles files = files_of(config);
  policy_ = policy::Policy::load(files);
  warnings_ = files.warnings();
  site_.load();
}

Trial Workbench::run(const Attempt& attempt) {
  const Person& owner = site_.person(attempt.user);
  const Person& updater = attempt.update_by.empty() ? owner : site_.person(attempt.update_by);
  Simulation simulation(policy_, site_, owner);

  const Sent sent = client_.submit(attempt.command);
  Trial trial{.jobs = CapturedJob::read_all(sent.packed), .notes = sent.warnings};
  for (CapturedJob& job : trial.jobs) {
    job.sent_by(owner.uid, owner.gid);
    move_to_work_dir(job, attempt, owner);
    if (!attempt.is_old_job && trial.submission.is_accepted())
      trial.submission.records.push_back(simulation.submit(job));
  }

  if (!attempt.update.empty() && trial.submission.is_accepted()) {
    for (CapturedJob& job : trial.jobs) simulation.store(job);
    const Sent changes = client_.update(attempt.update, trial.jobs.front().spec().time_limit);
    Round& round = trial.update.emplace();
    for (CapturedJob& job : trial.jobs) {
      if (!round.is_accepted()) break;
      round.records.push_back(simulation.update(
          job, trial.jobs, std::move(CapturedJob::read_all(changes.packed).front()), updater));
    }
  }
  if (!site_.has_described_users() && simulation.lacks_balances())
    trial.notes.emplace_back(
        "The budget rule was not applied: only SlurmUser, on stewardd's host, can read the "
        "balances.");
  if (simulation.was_asked_for_jobs())
    trial.notes.emplace_back("A script read slurm.jobs, which has no other jobs here.");
  return trial;
}

}  // namespace steward::workbench
