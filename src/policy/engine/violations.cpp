#include "policy/engine/violations.h"

namespace steward::policy {
namespace {

using Violations = std::vector<Violation>;

Violations all_violations(const ConfiguredRule& rule, const Job& job) {
  Violations found;
  for (const Partition* partition : job.partitions()) {
    if (!rule.scope.covers(job, *partition)) continue;
    for (Violation& violation : rule.rule->judge(job, *partition).violations()) {
      if (!violation.is_partition_independent) violation.partition = partition->name;
      if (!violation.is_temporary && !rule.message.empty() && !rule.type->message_is_note())
        violation.message = rule.message;
      found.push_back(std::move(violation));
    }
  }
  return found;
}

std::optional<Violation> first_new(Violations violations, const Violations& old) {
  for (Violation& now : violations) {
    const auto excuses = [&](const Violation& then) {
      return then.subject == now.subject && then.partition == now.partition &&
             then.degree >= now.degree;
    };
    if (std::ranges::none_of(old, excuses)) return std::move(now);
  }
  return std::nullopt;
}

/// Slurm does not undo an update that fails. `Partition=gpu Gres=gpu:1 Nice=-1` would move the job,
/// fail on Nice and never add the GPU, so each point at which it could stop must pass as well.
std::optional<Violation> violation_halfway(const ConfiguredRule& rule, const Request& request,
                                           const Job& after, const Violations& old) {
  const JobSpec& before = request.update->before;
  for (auto stage = uint8_t{0}; stage < static_cast<uint8_t>(UpdateStage::late); ++stage) {
    const Job partial(request, after.context(),
                      partly_updated(before, after.spec(), UpdateStage{stage}));
    if (auto violation = first_new(all_violations(rule, partial), old)) {
      violation->message =
          "If a part of this update failed, Slurm would keep the rest, and the job would break a "
          "rule. "
          "Send the changes in separate commands, starting with the change that fixes this:\n" +
          violation->message;
      return violation;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Violation> find_violation(const ConfiguredRule& rule, const Request& request,
                                        const Job& job) {
  if (!request.update) return first_new(all_violations(rule, job), {});

  const Violations old = all_violations(rule, job.as_it_was());
  if (auto violation = first_new(all_violations(rule, job), old)) return violation;
  return request.update->may_stop_halfway ? violation_halfway(rule, request, job, old)
                                          : std::nullopt;
}

}  // namespace steward::policy
