#include "core/base/log.h"
#include "core/model/cancel_note.h"
#include "server/portal/api/routes.h"
#include "slurm/client/holds.h"
#include "slurm/client/job_control.h"
#include "slurm/client/nodes.h"

namespace steward::portal {
namespace {

bool may_change(const server::Identity& user, const JobRecord& job) {
  return user.rights.is_operator || user.uid == job.uid ||
         contains(user.rights.coordinated, job.account);
}

/// Runs an action with the rights that Slurm gives the caller at this moment.
http::Page act(const Call& call, const std::function<void(const server::Identity&)>& action) {
  if (!call.cluster->whole.jobs.is_up) throw Refusal(503, "The Slurm controller does not answer.");
  try {
    action(server::identify(call.sources.slurm, call.caller.uid.value(), {}));
  } catch (const Refusal&) {
    throw;
  } catch (const Error& error) {
    throw Refusal(409, "Slurm refused the request: {}.", error.what());
  }
  return http::Page::json("{}");
}

/// Slurm cancels the job even if it takes no comment, as for a scrontab job.
void note_who_cancels(const JobId& id, const std::vector<JobRecord>& records, uint32_t uid) {
  const std::string_view other = without_cancel_note(records[0].admin_comment);
  const auto has_same = [&](const JobRecord& job) {
    return without_cancel_note(job.admin_comment) == other;
  };
  try {
    if (std::ranges::all_of(records, has_same))
      slurm::change_hold(id.text(), slurm::HoldChange::none, with_cancel_note(other, uid));
  } catch (const Error& error) {
    log::info("portal: job {} takes no comment: {}", id.text(), error.what());
  }
}

/// Without a `hold`, it cancels the job.
http::Page act_on_job(const Call& call, std::optional<slurm::Hold> hold) {
  const JobId id = job_id_in(call);
  return act(call, [&](const server::Identity& user) {
    const std::vector<JobRecord> records = slurm::load_jobs({.id = id});
    const auto is_allowed = [&](const JobRecord& job) { return may_change(user, job); };
    if (records.empty() || !(call.visibility.shows(records[0]) || is_allowed(records[0])))
      throw Refusal(404, "The queue has no such job that you may see.");
    if (!std::ranges::all_of(records, is_allowed))
      throw Refusal(403,
                    "Only its owner, a coordinator of its account or an operator may do that.");
    if (!hold) note_who_cancels(id, records, user.uid.value());
    hold ? slurm::change_job(id, {.hold = hold, .as_uid = user.uid}) : slurm::kill_job(id);
    try {
      const int64_t now = call.sources.time.milliseconds();
      call.sources.queue.update(slurm::load_jobs({.id = JobId{id.number}}), now);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next poll shows the change
    }
  });
}

http::Page act_on_node(const Call& call, bool drains) {
  constexpr size_t kLongestReason = 200;
  const std::string reason(trim(call.field("reason")));
  if (reason.empty() || reason.size() > kLongestReason || printable(reason) != reason)
    throw Refusal(400, "Give a reason of one line, with at most {} bytes.", kLongestReason);
  // Slurm would also take a host list, or ALL.
  const std::string& name = find_node(call).name;
  return act(call, [&](const server::Identity& user) {
    if (!user.rights.is_administrator)
      throw Refusal(403, "Only Slurm's administrators may do that.");
    // Slurm records stewardd's user. With the name in front, the reason is never taken for
    // Steward's own.
    drains ? slurm::drain_node(name, fmt::format("{}: {}", call.caller.name, reason))
           : slurm::resume_node(name);
    call.sources.poll_now(std::chrono::seconds(3));
  });
}

}  // namespace

Strings actions_for(const JobHistories& jobs, const Caller& caller) {
  std::set<std::string> actions;
  for (const JobHistory& each : jobs) {
    const JobRecord& job = each.latest();
    if (!job.is_in_controller || !job.is_active() || !may_change(caller, job)) continue;
    actions.insert("cancel");
    if (job.phase == JobRecord::Phase::waiting && !job.is_held()) actions.insert("hold");
    if (job.is_held() && (job.reason != "JobHeldAdmin" || caller.rights.is_operator ||
                          contains(caller.rights.coordinated, job.account)))
      actions.insert("release");
  }
  return {actions.begin(), actions.end()};
}

http::Page cancel_job(const Call& call) { return act_on_job(call, std::nullopt); }
/// Slurm makes it a user's hold if the user has no further rights, as for `scontrol hold`.
http::Page hold_job(const Call& call) { return act_on_job(call, slurm::Hold::administrator); }
http::Page release_job(const Call& call) { return act_on_job(call, slurm::Hold::none); }
http::Page drain_node(const Call& call) { return act_on_node(call, true); }
http::Page resume_node(const Call& call) { return act_on_node(call, false); }

}  // namespace steward::portal
