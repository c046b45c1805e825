#include "policy/engine/job.h"

#include "core/base/error.h"

namespace steward::policy {

// NOLINTNEXTLINE(modernize-pass-by-value): moving a JobSpec costs as much as copying it
Job::Job(const Request& request, const Context& context, const JobSpec& spec)
    : request_(request),
      context_(context),
      spec_(spec),
      placement_(place(request, context, spec_)) {}

bool Job::names_partition() const {
  if (text_of(request_.spec.partition).find_first_not_of(',') != std::string_view::npos)
    return true;
  if (!is_update()) return false;
  // Slurm keeps this flag when the job is moved, so it counts only while the job is still in the
  // default partition.
  const Partition* fallback = context_.cluster->default_partition();
  const bool left_there = request_.update->submitted_without_partition && fallback != nullptr &&
                          spec_.partition == request_.update->before.partition &&
                          contains(partitions(), &context_.cluster->destination(*fallback));
  return spec_.partition && !left_there;
}

const User& Job::user() const {
  if (!context_.user) throw NotYetKnown("the user database");
  if (!context_.user->error.empty()) throw Error("{}", context_.user->error);
  return *context_.user;
}

const AccountingDefaults& Job::defaults() const {
  if (own_defaults_) return *own_defaults_;
  if (!context_.defaults) throw Error("this Slurm does not tell the default account and QOS");
  return *context_.defaults;
}

std::string Job::account() const {
  const std::string_view named = text_of(spec_.account);
  return lowercase(named.empty() ? defaults().account : named);
}

Strings Job::qos_list() const {
  Strings names;
  for (const std::string_view name : split(text_of(spec_.qos), ","))
    names.push_back(lowercase(name));
  if (names.empty()) names.push_back(lowercase(defaults().qos));
  return names;
}

const Funds& Job::funds() const {
  static const auto& kNoBudget = *new Funds;  // Never destroyed, as slurmctld may be exiting.
  return context_.funds ? *context_.funds : kNoBudget;
}

std::vector<Job> Job::other_components() const {
  std::vector<Job> others;
  others.reserve(request_.other_components.size());
  for (const JobSpec& other : request_.other_components)
    others.emplace_back(request_, context_, other);
  return others;
}

uint64_t Job::time_limit(const Partition& partition) const {
  if (spec_.time_limit) return *spec_.time_limit;
  // At submission Slurm gives the first partition's default to the job, wherever it then runs.
  const Partition& first = partitions().empty() ? partition : *partitions().front();
  if (!is_update() && first.default_time) return *first.default_time;
  // Otherwise the limit stays unset, and the backfill scheduler then uses MaxTime, not DefaultTime.
  return partition.max_time;
}

}  // namespace steward::policy
