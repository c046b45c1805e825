#include "commands/usage/job_scope.h"

#include "core/os/unix_users.h"

namespace steward::commands {
namespace {

std::shared_ptr<const policy::User> user_with_groups(uint32_t uid) {
  const auto user = find_user(uid);
  if (!user) throw Error("there is no user with uid {}", uid);
  return std::make_shared<policy::User>(policy::User{user->name, groups_of(*user)});
}

}  // namespace

bool scope_covers(const policy::Scope& scope, const JobRecord& job, const Cluster& cluster,
                  const AccountTree& accounts, int64_t time) {
  policy::Needs needs;
  scope.declare(needs);
  const Request request = job.as_request();
  policy::Context context{.time = time};
  context.lineages.ask = std::bind_front(&AccountTree::lineage_of, &accounts);
  context.cluster = std::shared_ptr<const Cluster>(std::shared_ptr<void>(), &cluster);
  context.defaults.emplace();
  if (needs.user) context.user = user_with_groups(job.uid);
  return scope.covers(policy::Job(request, context, request.spec));
}

usage::JobScope read_job_scope(const Yaml& action) {
  return [scope = policy::Scope(action)](const JobRecord& job, const Cluster& cluster,
                                         const AccountTree& accounts, UnixTime time) {
    return scope_covers(scope, job, cluster, accounts, time * 1000);
  };
}

}  // namespace steward::commands
