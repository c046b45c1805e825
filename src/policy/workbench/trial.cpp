#include "policy/workbench/trial.h"

#include <filesystem>

#include "policy/workbench/simulation.h"
#include "slurm/client/records.h"
#include "slurm/lua/library.h"

namespace steward::workbench {
namespace {

using policy::Record;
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

void move_to_work_dir(CapturedJob& job, const Attempt& attempt, const Person& owner) {
  if (attempt.work_dir.empty() || job.spec().work_dir != attempt.command.directory) return;
  const std::string& path = attempt.work_dir;
  const bool from_home = path == "~" || path.starts_with("~/");
  job.apply(
      Edit{&field_of(&JobSpec::work_dir), {}, from_home ? owner.home + path.substr(1) : path});
}

std::vector<CapturedJob> jobs_in(const Sent& sent, const Attempt& attempt, const Person& owner) {
  std::vector<CapturedJob> jobs = CapturedJob::read_all(sent.packed);
  for (CapturedJob& job : jobs) {
    job.sent_by(owner.uid, owner.gid);
    move_to_work_dir(job, attempt, owner);
  }
  return jobs;
}

void add_real_jobs(Simulation& simulation, const Person& owner) {
  for (JobRecord& job : slurm::load_jobs({.uid = owner.uid, .wants_request = true})) {
    if (job.is_active()) simulation.add_to_queue(std::move(job));
  }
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
  Simulation simulation(policy_, site_, owner,
                        attempt.time ? *attempt.time * 1000 : unix_milliseconds());
  if (attempt.counts_real_jobs && !policy_.needs.counted.empty()) add_real_jobs(simulation, owner);
  for (const Command& other : attempt.other_jobs)
    simulation.add_to_queue(jobs_in(client_.submit(other), attempt, owner));

  const Sent sent = client_.submit(attempt.command);
  Trial trial{.jobs = jobs_in(sent, attempt, owner), .notes = sent.warnings};
  for (CapturedJob& job : trial.jobs) {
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
