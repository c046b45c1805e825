#include "policy/runtime/submit_gate.h"

#include <thread>

#include "policy/engine/engine.h"
#include "slurm/client/accounts.h"
#include "slurm/controller/controller.h"

namespace steward::policy {
namespace {

Runtime::Site this_site() {
  slurm::ControllerSettings settings = slurm::controller_settings();
  return {std::move(settings.slurm_conf), settings.state_directory + "/steward",
          std::move(settings.cluster), slurm::is_in_charge};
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

/// Returns 0 if this Slurm does not show the field.
uint64_t count_of(uint32_t job_id, const char* field) {
  try {
    const ScriptValue count = slurm::this_controller().job_field(job_id, field);
    const double* number = std::get_if<double>(&count);
    return number != nullptr && *number > 0 ? static_cast<uint64_t>(*number) : 0;
  } catch (const Error&) {
    return 0;
  }
}

bool is_rerun(const Request& request) {
  return count_of(request.update->job_id, "restart_cnt") > 0;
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
  const Strings lineage = slurm::lineage_in_controller(account);
  return lineage.empty() ? Strings{account} : lineage;
}

}  // namespace

SubmitGate::SubmitGate() : runtime_(this_site()) {}

void SubmitGate::gather(const Policy& policy, const Request& request, Context& context) {
  // A record keeps the facts even if no rule reads them, as a later policy may.
  const bool is_recorded = !policy.log_path.empty();
  context.cluster = cluster_.cluster();
  if (policy.needs.reservations || is_recorded || is_placed_by_reservation(request, request.spec))
    context.reservations = cluster_.reservations();
  if ((policy.needs.user || policy.needs.scripts) && !context.user)
    context.user = runtime_.users().find(request.owner);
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
      (policy.log_path.empty() || context.sender_is_operator))
    return {};
  try {
    gather(policy, request, context);
  } catch (const Error&) {
    if (policy.affects_jobs() && !always_passes(request, context)) throw;
    return {};
  }
  record.decision = judge(policy, request, context, job);
  while (record.decision.answer == Answer::retry && await_onboarding(policy, record))
    record.decision = judge(policy, request, context, job);
  return std::move(record.decision);
}

Decision SubmitGate::judge(const Policy& policy, const Request& request, Context& context,
                           const slurm::LiveJob& job) {
  if (!policy.needs.budget) return policy::decide(policy, request, context, job.for_scripts());
  const std::lock_guard lock(runtime_.budget().spending_mutex());
  Funds& funds = context.funds.emplace(runtime_.budget().funds());
  if (request.update) {
    funds.tasks_updated = std::max<uint64_t>(count_of(request.update->job_id, "array_task_cnt"), 1);
    funds.starts_rerun = (job.is_release() || request.spec.begin_time) && is_rerun(request);
  }
  funds.ask_controller = [owner = request.owner, cluster = context.cluster](std::string_view name) {
    return lineage_for(owner, std::string(name), *cluster);
  };
  Decision decision = policy::decide(policy, request, context, job.for_scripts());
  for (const Step& step : decision.steps) {
    if (decision.answer == Answer::accept && step.reserved > Money())
      runtime_.budget().reserve(funds.lineage_of(step.paying_account), step.reserved);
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
    static const Needs kNoNeeds;
    if (!read_request(*record, loaded && loaded->policy ? loaded->policy->needs : kNoNeeds))
      return 0;
    decision = decide(loaded.get(), *record, job);
    for (const Step& step : decision.steps) {
      if (decision.answer != Answer::accept || !step.takes_effect()) continue;
      step.for_each_change([&](const auto& change) { job.apply(record->request, change); });
    }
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
    // Only the budget rule checks the release of a requeued job.
    const bool sets_no_field = !needs.scripts && record.request.spec == JobSpec();
    if (sets_no_field && !(needs.budget && changes.is_release())) return false;
    record.context.sender_is_operator = slurm::is_operator(sender);
    if (needs.scripts || !record.context.sender_is_operator)
      changes.read_job_before(record.request);
    return !sets_no_field || (!record.context.sender_is_operator && is_rerun(record.request));
  };
  return handle(changes, read, message);
}

}  // namespace steward::policy
