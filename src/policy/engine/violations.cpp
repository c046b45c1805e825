#include "policy/engine/violations.h"

namespace steward::policy {
namespace {

using Objections = std::vector<Objection>;

Objections all_objections(const ConfiguredRule& rule, const Job& job) {
  Objections found;
  for (const Partition* partition : job.partitions()) {
    if (!rule.scope.covers(job, *partition)) continue;
    for (Objection& objection : rule.rule->judge(job, *partition).objections()) {
      if (!objection.holds_anywhere) objection.partition = partition->name;
      if (!objection.is_temporary && !rule.message.empty()) objection.message = rule.message;
      found.push_back(std::move(objection));
    }
  }
  return found;
}

std::optional<Objection> first_new(Objections objections, const Objections& old) {
  for (Objection& now : objections) {
    const auto excuses = [&](const Objection& then) {
      return then.subject == now.subject && then.partition == now.partition &&
             then.degree >= now.degree;
    };
    if (std::ranges::none_of(old, excuses)) return std::move(now);
  }
  return std::nullopt;
}

/// Slurm does not undo an update that fails. `Partition=gpu Gres=gpu:1 Nice=-1` would move the job,
/// fail on Nice and never add the GPU, so each point at which it could stop must pass as well.
std::optional<Objection> objection_halfway(const ConfiguredRule& rule, const Request& request,
                                           const Job& after, const Objections& old) {
  const JobSpec& before = request.update->before;
  for (auto stage = uint8_t{0}; stage < static_cast<uint8_t>(UpdateStage::late); ++stage) {
    const Job partial(request, after.context(),
                      partly_updated(before, after.spec(), UpdateStage{stage}));
    if (auto objection = first_new(all_objections(rule, partial), old)) {
      objection->message =
          "If a part of this update failed, Slurm would keep the rest, and the job would break a "
          "rule. "
          "Send the changes in separate commands, first the one that settles this:\n" +
          objection->message;
      return objection;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Objection> find_objection(const ConfiguredRule& rule, const Request& request,
                                        const Job& job) {
  if (!request.update) return first_new(all_objections(rule, job), {});

  const Objections old = all_objections(rule, job.as_it_was());
  if (auto objection = first_new(all_objections(rule, job), old)) return objection;
  return request.update->may_stop_halfway ? objection_halfway(rule, request, job, old)
                                          : std::nullopt;
}

}  // namespace steward::policy
