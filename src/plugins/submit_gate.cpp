#include "plugins/submit_gate.h"

#include "policy/engine.h"
#include "slurm/controller.h"
#include "slurm/job_descriptor.h"

namespace steward {
namespace {

using policy::Answer;
using policy::Context;
using policy::Decision;
using policy::Policy;
using policy::Record;
using policy::Runtime;

Runtime::Site this_site() {
  slurm::ControllerSettings settings = slurm::controller_settings();
  return {std::move(settings.slurm_conf), settings.state_folder + "/steward",
          std::move(settings.cluster)};
}

/// Root must be able to work while the policy is mended.
Decision decide_without_policy(bool is_loading, const Request& request, const Context& context) {
  if (request.update ? context.sender_is_operator : request.owner == 0) return {};
  if (is_loading) return Decision::wait_for("its configuration");
  return Decision::refuse(
      Refusal::denied,
      "This cluster's submit policy could not be loaded, so jobs cannot be submitted or changed "
      "for now. Please tell the administrators; 'steward check' shows them the cause.");
}

/// 1 if this Slurm does not tell.
uint64_t tasks_in(uint32_t job_id) {
  try {
    const ScriptValue count = slurm::this_controller().job_field(job_id, "array_task_cnt");
    const double* number = std::get_if<double>(&count);
    return number != nullptr && *number > 1 ? static_cast<uint64_t>(*number) : 1;
  } catch (const Error&) {
    return 1;
  }
}

/// Slurm checks the account only after us. Without this, requests that it is going to refuse could
/// tie up the money of any account.
bool may_spend(uint32_t uid, const std::string& account, const Cluster& cluster) {
  return !slurm::enforces_associations() ||
         std::ranges::any_of(cluster.partitions, [&](const Partition& partition) {
           return slurm::this_controller().has_association(uid, account, partition.name);
         });
}

}  // namespace

SubmitGate::SubmitGate() : runtime_(this_site()) {}

void SubmitGate::gather(const Policy& policy, const Request& request, Context& context) {
  context.cluster = cluster_.cluster(Runtime::kPatience);
  if (!context.cluster) return;
  if (policy::is_placed_by_reservation(request, request.spec)) {
    context.reservations = cluster_.reservations(Runtime::kPatience);
    if (!context.reservations) return;
  }
  if (policy.needs.reservations && !context.reservations)
    context.reservations = cluster_.reservations(Runtime::kPatience);
  if (policy.needs.user) context.user = runtime_.users().find(request.owner, Runtime::kPatience);
  if (policy.needs.scripts) gather_for_scripts(request, context);
  // A record keeps the defaults even if no rule reads them, as a later policy may.
  if (policy.needs.defaults || !policy.log_path.empty())
    gather_accounting(policy, request, context);
}

/// A script that then reads what is still missing makes the client try again.
void SubmitGate::gather_for_scripts(const Request& request, Context& context) {
  // Slurm's own plugin would wait for the user database, so a user's first job should not bounce.
  constexpr Milliseconds kForFirstLookUp{100};
  if (!context.user) context.user = runtime_.users().find(request.owner, Runtime::kPatience);
  if (!context.user) context.user = runtime_.users().find(request.owner, kForFirstLookUp);
}

void SubmitGate::gather_accounting(const Policy& policy, const Request& request, Context& context) {
  policy::ask_accounting(policy, request, slurm::this_controller(), context);
  for (policy::Membership& membership : context.memberships) {
    if (!membership.is_member)
      membership = runtime_.onboarder().membership({context.user->name, membership.account});
  }
}

Decision SubmitGate::decide(const policy::LoadedPolicy* loaded, const Request& request,
                            Context& context, slurm::LiveRequest live) {
  if (loaded == nullptr || !loaded->policy)
    return decide_without_policy(loaded == nullptr, request, context);
  if (!policy::is_judged(*loaded->policy, request, context)) return {};
  gather(*loaded->policy, request, context);
  if (loaded->policy->needs.budget)
    return decide_with_funds(*loaded->policy, request, context, live);
  return policy::decide(*loaded->policy, request, context, live);
}

Decision SubmitGate::decide_with_funds(const Policy& policy, const Request& request,
                                       Context& context, slurm::LiveRequest live) {
  const std::lock_guard turn(runtime_.budget().turn());
  context.funds = runtime_.budget().funds(context.time);
  if (context.funds && request.update)
    context.funds->tasks_updated = tasks_in(request.update->job_id);
  Decision decision = policy::decide(policy, request, context, live);
  for (const policy::Step& step : decision.steps) {
    if (decision.answer == Answer::accept && step.reserved > Money() &&
        may_spend(request.owner, step.paying_account, *context.cluster))
      runtime_.budget().reserve(step.paying_account, step.reserved);
  }
  return decision;
}

/// `read_request` fills in the record, and returns false if there is nothing to decide.
template <class Read, class Apply>
int SubmitGate::pass(const job_desc_msg_t& descriptor, const Read& read_request,
                     const Apply& apply_change, std::string& message) {
  const auto started = Clock::now();
  warmer_.warm_up();
  const auto loaded = runtime_.policy();
  auto record = std::make_unique<Record>();
  record->context.time = unix_milliseconds();
  Decision& decision = record->decision;
  try {
    const bool has_scripts = loaded && loaded->policy && loaded->policy->needs.scripts;
    if (!read_request(*record, has_scripts)) return SLURM_SUCCESS;
    decision = decide(loaded.get(), record->request, record->context,
                      {&descriptor, &slurm::this_controller()});
    for (const policy::Step& step : decision.steps) {
      if (decision.answer != Answer::accept || !step.takes_effect()) continue;
      step.for_each_change([&](const auto& change) { apply_change(record->request, change); });
    }
  } catch (const slurm::FieldTooLong& error) {
    decision = Decision::refuse(Refusal::denied, error.what());
  } catch (const Error& error) {
    decision = Decision::refuse(
        Refusal::failure, fmt::format("The submit policy could not be applied: {}.", error.what()));
  }

  message = decision.user_message();
  int result = SLURM_SUCCESS;
  if (decision.answer == Answer::retry) result = EAGAIN;  // sbatch, srun and salloc then try again.
  if (decision.answer == Answer::reject)
    result = decision.error_code != 0 ? decision.error_code : slurm::error_code(decision.refusal);
  runtime_.conclude(std::move(record), loaded ? loaded->policy : nullptr, started);
  return result;
}

int SubmitGate::submit(job_desc_msg_t& job, uint32_t sender, std::string& message) {
  const auto read = [&](Record& record, bool /*has_scripts*/) {
    slurm::read_submission(job, sender, record.request);
    return true;
  };
  const auto apply = [&](const Request& /*request*/, const auto& change) {
    slurm::write_change(job, change);
  };
  return pass(job, read, apply, message);
}

int SubmitGate::update(job_desc_msg_t& changes, void* job_record, uint32_t sender,
                       std::string& message) {
  update_edits_.undo(changes);
  const auto read = [&](Record& record, bool has_scripts) {
    slurm::read_update(changes, sender, record.request);
    // Such as hold and release, which may come for every task of a large array.
    if (!has_scripts && record.request.spec == JobSpec()) return false;
    record.context.sender_is_operator = slurm::is_operator(sender);
    if (has_scripts || !record.context.sender_is_operator)
      slurm::read_job_before(changes, job_record, record.request);
    return true;
  };
  const auto apply = [&](const Request& request, const auto& change) {
    update_edits_.apply(changes, request.spec, change);
  };
  return pass(changes, read, apply, message);
}

}  // namespace steward
