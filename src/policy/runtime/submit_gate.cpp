#include "policy/runtime/submit_gate.h"

#include <thread>

#include "policy/engine/engine.h"
#include "slurm/controller/controller.h"

namespace steward::policy {
namespace {

Runtime::Site this_site() {
  slurm::ControllerSettings settings = slurm::controller_settings();
  return {std::move(settings.slurm_conf), settings.state_directory + "/steward",
          std::move(settings.cluster), slurm::is_in_charge, &slurm::this_job_table()};
}

/// Root must be able to work while the policy is repaired.
bool always_passes(const Request& request, const Context& context) {
  return request.update ? context.sender_is_operator : request.owner == 0;
}

Decision decide_without_policy(const Request& request, const Context& context) {
  if (always_passes(request, context)) return {};
  return Decision::refuse(
      Refusal::denied,
      "This cluster's submit policy could not be loaded, so jobs cannot be submitted or changed "
      "for now. Please tell the administrators; 'steward check' shows them the cause.");
}

/// The accepted components of the heterogeneous job that this thread is submitting. Slurm passes
/// all components on one thread, in order.
thread_local std::vector<JobSpec> components_so_far;

/// False if this Slurm does not show it.
bool is_rerun(const Request& request) {
  try {
    const ScriptValue count =
        slurm::this_controller().job_field(request.update->job_id, "restart_cnt");
    return std::holds_alternative<double>(count) && std::get<double>(count) > 0;
  } catch (const Error&) {
    return false;
  }
}

/// Returns whether the job has changed.
bool apply_changes(const Decision& decision, const Request& request, const slurm::LiveJob& job) {
  bool has_changed = false;
  for (const Step& step : decision.steps) {
    if (!step.takes_effect()) continue;
    step.for_each_change([&](const auto& change) {
      job.apply(request, change);
      has_changed = true;
    });
  }
  return has_changed;
}

/// Counts a new job as the policy has left it.
void count_new_job(const LoadedPolicy& loaded, const Record& record, const slurm::LiveJob& job,
                   bool has_changed) {
  const auto admit = [&](const Request& request, const Context& context) {
    loaded.user_jobs->admit(request.owner, Job(request, context, request.spec), job.descriptor(),
                            job.id());
  };
  if (!has_changed) {
    admit(record.request, record.context);
    return;
  }
  Request request = record.request;
  request.spec = job.spec();
  Context context{.cluster = record.context.cluster, .reservations = record.context.reservations};
  if (loaded.policy->needs.defaults)
    ask_accounting(*loaded.policy, request, slurm::this_controller(), context);
  admit(request, context);
}

/// Slurm checks the account only after the plugin. A request that Slurm will refuse gets no
/// lineage, so it neither reserves the account's money nor reveals the balance through a rejection.
Strings lineage_for(uint32_t uid, const std::string& account, const Cluster& cluster) {
  const bool may_spend =
      !slurm::enforces_associations() ||
      std::ranges::any_of(cluster.partitions, [&](const Partition& partition) {
        return slurm::this_controller().has_association(uid, account, partition.name);
      });
  if (!may_spend) return {};
  const Strings lineage = slurm::this_controller().account_lineage(account);
  return lineage.empty() ? Strings{account} : lineage;
}

}  // namespace

SubmitGate::SubmitGate() : runtime_(this_site()) {}

void SubmitGate::gather(const Policy& policy, const Request& request, Context& context) {
  // A record keeps the facts even if no rule reads them, as a later policy may.
  const bool is_recorded = !policy.log_path.empty();
  context.cluster = cluster_.cluster();
  context.reservations = cluster_.reservations();
  if ((policy.needs.user || policy.needs.scripts) && !context.user)
    context.user = runtime_.users().find(request.owner);
  // Anyone may ask to submit as another user, and Slurm refuses that only after this.
  if (!request.update && (request.sender == request.owner || request.sender == 0))
    context.recent_use =
        runtime_.recent_uses().find(request.owner, std::string(text_of(request.spec.name)));
  if (policy.needs.defaults || is_recorded) gather_accounting(policy, request, context);
}

void SubmitGate::gather_accounting(const Policy& policy, const Request& request, Context& context) {
  context.memberships.clear();
  ask_accounting(policy, request, slurm::this_controller(), context);
  for (Membership& membership : context.memberships) {
    if (!membership.is_member)
      membership = runtime_.onboarder().membership({context.user->name, membership.account});
  }
}

/// Waits until the controller knows the accounts that the owner is being added to, or adding has
/// failed. Returns whether anything has changed. Slurm takes in a new association before it asks
/// for the locks that this thread holds.
bool SubmitGate::await_onboarding(const Policy& policy, Record& record) {
  Context& context = record.context;
  const auto count_awaited = [&](Clock::time_point now) {
    return std::ranges::count_if(context.memberships, [&](const Membership& each) {
      return !each.is_member && each.error.empty() &&
             now <= runtime_.onboarder().deadline_for({context.user->name, each.account});
    });
  };
  const auto before = count_awaited({});
  if (before == 0) return false;
  runtime_.start_onboarding(record, policy);
  while (count_awaited({}) == before && count_awaited(Clock::now()) > 0) {
    std::this_thread::sleep_for(Milliseconds(5));
    gather_accounting(policy, record.request, context);
  }
  if (count_awaited({}) < before) return true;
  runtime_.onboarder().stop_waiting();
  return false;
}

Decision SubmitGate::decide(const LoadedPolicy* loaded, Record& record, const slurm::LiveJob& job) {
  const Request& request = record.request;
  Context& context = record.context;
  if (loaded == nullptr || !loaded->policy) return decide_without_policy(request, context);
  const Policy& policy = *loaded->policy;
  if (!is_judged(policy, request, context) &&
      (policy.log_path.empty() || context.sender_is_operator)) {
    // An operator's update needs no facts, but it may change what limit_user counts.
    judge_and_apply(*loaded, record, job);
    return {};
  }
  try {
    gather(policy, request, context);
  } catch (const Error&) {
    if (policy.affects_jobs() && !always_passes(request, context)) throw;
    return {};
  }
  do {
    judge_and_apply(*loaded, record, job);
  } while (record.decision.answer == Answer::retry && await_onboarding(policy, record));
  return std::move(record.decision);
}

void SubmitGate::judge_and_apply(const LoadedPolicy& loaded, Record& record,
                                 const slurm::LiveJob& job) {
  const Request& request = record.request;
  UserJobs* const jobs = loaded.user_jobs.get();
  std::unique_lock<std::mutex> counting;
  if (jobs != nullptr) {
    counting = std::unique_lock(jobs->mutex());
    record.context.user_totals = {.ask =
                                      std::bind_front(&UserJobs::totals, jobs, request.owner,
                                                      request.update ? request.update->job_id : 0)};
  }
  record.decision = judge(*loaded.policy, request, record.context, job);
  record.context.user_totals.ask = nullptr;
  if (record.decision.answer != Answer::accept) return;
  const bool has_changed = apply_changes(record.decision, request, job);
  if (jobs == nullptr) return;
  try {
    if (!request.update) {
      count_new_job(loaded, record, job, has_changed);
    } else if (has_changed || request.spec != JobSpec()) {
      jobs->read_again(job.id());
    }
  } catch (const std::runtime_error& error) {
    // The rule itself reports this for the jobs that it covers, and follows its on_error.
    counting_error_.report(fmt::format("limit_user cannot count a job: {}", error.what()));
  }
}

bool SubmitGate::is_judged_again(const Request& request) {
  return runtime_.budget().has_dates() || is_rerun(request);
}

Decision SubmitGate::judge(const Policy& policy, const Request& request, Context& context,
                           const slurm::LiveJob& job) {
  if (!is_judged(policy, request, context)) return {};
  if (!policy.needs.budget) return policy::decide(policy, request, context, job.for_scripts());
  const std::lock_guard lock(runtime_.budget().spending_mutex());
  Funds& funds = context.funds.emplace(runtime_.budget().funds());
  funds.starts_rerun =
      request.update && (job.is_release() || request.spec.begin_time) && is_judged_again(request);
  funds.ask_controller = [owner = request.owner, cluster = context.cluster](std::string_view name) {
    return lineage_for(owner, std::string(name), *cluster);
  };
  Decision decision = policy::decide(policy, request, context, job.for_scripts());
  for (const Step& step : decision.steps) {
    if (decision.answer == Answer::accept && step.reserved > Money())
      runtime_.budget().reserve(funds.lineage_of(step.paying_account), request.owner,
                                step.reserved);
  }
  funds.ask_controller = nullptr;  // The decision log's thread must not call into Slurm.
  return decision;
}

/// `read_request` fills in the record, and returns false if there is nothing to decide.
template <class Read>
int SubmitGate::handle(const slurm::LiveJob& job, const Read& read_request, std::string& message) {
  const auto started = Clock::now();
  const auto loaded = runtime_.policy();
  auto record = std::make_unique<Record>();
  record->context.time = unix_milliseconds();
  Decision& decision = record->decision;
  try {
    static const auto& kNoNeeds = *new Needs;  // Never destroyed, as slurmctld may be exiting.
    if (!read_request(*record, loaded && loaded->policy ? loaded->policy->needs : kNoNeeds))
      return 0;
    decision = decide(loaded.get(), *record, job);
    if (record->request.component)
      fill_in_defaults(record->context, components_so_far.emplace_back(job.spec()));
  } catch (const FieldTooLong& error) {
    decision = Decision::refuse(Refusal::denied, error.what());
  } catch (const Error& error) {
    decision = Decision::refuse(
        Refusal::failure, fmt::format("The submit policy could not be applied: {}.", error.what()));
  }

  message = decision.user_message();
  int result = 0;
  // This happens only after seconds of waiting for a hung sacctmgr or an overloaded Lua rule.
  if (decision.answer == Answer::retry) result = EAGAIN;
  if (decision.answer == Answer::reject)
    result = decision.error_code != 0 ? decision.error_code : slurm::error_code(decision.refusal);
  runtime_.conclude(std::move(record), loaded ? loaded->policy : nullptr, started);
  return result;
}

int SubmitGate::submit(const slurm::LiveJob& job, uint32_t sender, std::string& message) {
  const auto read = [&](Record& record, const Needs& /*needs*/) {
    job.read_submission(sender, record.request);
    if (record.request.component == 0U) components_so_far.clear();
    if (record.request.component) record.request.other_components = components_so_far;
    if (auto owner = job.client_identity())
      record.context.user = runtime_.users().remember(
          record.request.owner, {std::move(owner->name), std::move(owner->groups)});
    return true;
  };
  return handle(job, read, message);
}

int SubmitGate::update(const slurm::LiveJob& changes, uint32_t sender, std::string& message) {
  const auto read = [&](Record& record, const Needs& needs) {
    changes.read_update(sender, record.request);
    // Updates such as hold and release set no field, and may come for every task of a large array.
    // Only the budget rule checks a release.
    const bool sets_no_field = !needs.scripts && record.request.spec == JobSpec();
    if (sets_no_field && !(needs.budget && changes.is_release())) return false;
    record.context.sender_is_operator = slurm::is_operator(sender);
    if (needs.scripts || !record.context.sender_is_operator)
      record.context.tasks_updated = changes.read_job_before(record.request);
    return !sets_no_field ||
           (!record.context.sender_is_operator && is_judged_again(record.request));
  };
  return handle(changes, read, message);
}

}  // namespace steward::policy
