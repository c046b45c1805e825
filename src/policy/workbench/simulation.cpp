#include "policy/workbench/simulation.h"

#include <unistd.h>

#include "policy/engine/engine.h"
#include "policy/engine/placement.h"

namespace steward::workbench {
namespace {

using policy::Answer;
using policy::Decision;
using policy::Record;
using policy::Step;
using slurm::CapturedJob;

std::optional<slurm::DefaultMemory> default_memory_of(const Partition& partition) {
  const auto amount = [&](const char* field) {
    const auto* number = std::get_if<double>(&partition.for_scripts.at(field));
    return number == nullptr || *number == 0 ? Number() : static_cast<uint64_t>(*number);
  };
  const slurm::DefaultMemory memory{amount("def_mem_per_cpu"), amount("def_mem_per_node")};
  return memory.per_cpu || memory.per_node ? std::optional(memory) : std::nullopt;
}

}  // namespace

void Simulation::add_to_queue(std::vector<CapturedJob> components) {
  for (CapturedJob& job : components) {
    const Request request = submit(job).request;
    store(job);
    queued_before_.push_back(
        {.spec = job.spec(), .kind = request.kind, .component = request.component});
  }
  components_.clear();
}

Record Simulation::submit(CapturedJob& job) {
  Record decided = decide(job, [&](Record& record) {
    job.read_as_submission(owner_.uid, record.request);
    record.request.other_components = components_;
  });
  policy::fill_in_defaults(decided.context, components_.emplace_back(job.spec()));
  return decided;
}

Record Simulation::update(CapturedJob& job, std::span<const CapturedJob> all, CapturedJob changes,
                          const Person& sender) {
  changes.sent_by(sender.uid, sender.gid);
  controller_.hold(job);
  Record decided = decide(changes, [&](Record& record) {
    changes.read_as_update(job, sender.uid, record.request);
    for (const CapturedJob& other : all) {
      if (&other != &job) record.request.other_components.push_back(other.spec());
    }
    record.context.tasks_updated = array_size(job.spec()).value_or(1);
    record.context.sender_is_operator = site_.accounting().operators.contains(sender.uid);
  });
  if (decided.decision.answer == Answer::accept) job.store_update(changes);
  return decided;
}

void Simulation::store(CapturedJob& job) const {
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

/// Only the controller's host has stewardd's snapshot, and a described site has none.
policy::Funds Simulation::funds() const {
  const auto& source = policy_.needs.budget;
  if (!source || site_.has_described_users() || access(source->path.c_str(), R_OK) != 0) return {};
  return {source->read()};
}

policy::Context Simulation::context() const {
  return {.time = time_,
          .cluster = site_.cluster(),
          .reservations = site_.reservations(time_ / 1000),
          .user = owner_.user,
          .funds = funds()};
}

Record Simulation::decide(CapturedJob& sent, const std::function<void(Record&)>& read_request) {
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

Decision Simulation::evaluate(Record& record, const CapturedJob& sent) const {
  record.context.memberships.clear();
  policy::ask_accounting(policy_, record.request, controller_, record.context);
  record.context.user_totals.ask = [&](const policy::Scope& scope, const policy::Job& job,
                                       const auto& /*is_enough*/) { return totals(scope, job); };
  Decision decision = policy::decide(policy_, record.request, record.context,
                                     sent.held_by(controller_), policy::Detail::full);
  record.context.user_totals.ask = nullptr;
  record.context.lineages.ask = nullptr;
  return decision;
}

policy::JobTotals Simulation::totals(const policy::Scope& scope, const policy::Job& judged) const {
  using policy::CountedJob;
  policy::JobTotals all;
  const auto add = [&](const std::optional<CountedJob>& job) {
    if (job && is_counted(job->matches, scope, judged)) all += job->totals;
  };
  for (const JobRecord& job : queue_) add(CountedJob::of(job, scope, judged.context()));
  for (const Request& request : queued_before_) {
    const policy::Job job(request, judged.context(), request.spec);
    add(CountedJob::of(job, scope, job.tasks()));
  }
  for (const policy::Job& component : judged.other_components())
    add(CountedJob::of(component, scope, 1));
  return all;
}

/// Adds the owner to accounts in the copy of the accounting only. Returns whether a rule asked
/// for that.
bool Simulation::onboard(const Decision& decision) {
  bool has_joined = false;
  for (const Step& step : decision.steps) {
    if (!step.takes_effect()) continue;
    for (const std::string& account : step.accounts_to_join) controller_.join(owner_.uid, account);
    has_joined |= !step.accounts_to_join.empty();
  }
  return has_joined;
}

/// Decides again, as the plugin does once the user has been added. The result still shows the
/// accounts that the first decision asked to join.
Decision Simulation::evaluate_again(Record& record, const CapturedJob& sent) const {
  Decision second = evaluate(record, sent);
  const std::vector<Step>& first = record.decision.steps;
  for (size_t i = 0; i < std::min(first.size(), second.steps.size()); ++i)
    second.steps[i].accounts_to_join = first[i].accounts_to_join;
  return second;
}

}  // namespace steward::workbench
