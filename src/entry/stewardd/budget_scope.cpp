#include "entry/stewardd/budget_scope.h"

#include "core/base/log.h"
#include "core/os/unix_users.h"
#include "policy/engine/scope.h"

namespace steward::server {
namespace {

/// It reads only that rule, as loading the whole policy would run the site's Lua.
class BudgetRule {
 public:
  explicit BudgetRule(std::string config) : config_(std::move(config)) { reload(); }

  bool covers(const QueuedJob& queued, const Cluster& cluster) {
    reload();
    if (!scope_) return false;
    policy::Needs needs;
    scope_->declare(needs);
    const Request request{.spec = queued.spec, .owner = queued.uid, .sender = queued.uid};
    policy::Context context;
    context.cluster = std::shared_ptr<const Cluster>(std::shared_ptr<void>(), &cluster);
    context.defaults.emplace();
    try {
      if (needs.user) context.user = user_of(queued.uid);
      const policy::Job job(request, context, request.spec);
      return std::ranges::any_of(job.partitions(), [&](const Partition* partition) {
        return scope_->covers(job, *partition);
      });
    } catch (const std::runtime_error& error) {
      user_complaint_.report(
          fmt::format("cannot tell whether the budget rule covers a job: {}", error.what()));
      return !accepts_on_error_;
    }
  }

 private:
  static std::shared_ptr<const policy::User> user_of(uint32_t uid) {
    const auto user = find_user(uid);
    if (!user) throw Error("there is no user with uid {}", uid);
    return std::make_shared<policy::User>(policy::User{user->name, groups_of(*user)});
  }

  void reload() {
    if (const FileStamp stamp = FileStamp::of(config_); std::exchange(stamp_, stamp) == stamp)
      return;
    try {
      ConfigFiles files(config_);
      const Yaml root = files.main();
      if (!root.has("billing")) throw Error("{} has lost its 'billing' section", config_);
      std::optional<policy::Scope> scope;
      for (const Yaml& rule : root["policy"]["rules"].items()) {
        if (rule["use"].text_or("") != "budget" || rule["mode"].text_or("enforce") != "enforce")
          continue;
        scope.emplace(rule);
        accepts_on_error_ = rule["on_error"].text_or("") == "accept";
      }
      scope_ = std::move(scope);
    } catch (const Error& error) {
      log::error("the budget rule stays as it was: {}", error.what());
    }
  }

  std::string config_;
  FileStamp stamp_;
  std::optional<policy::Scope> scope_;
  bool accepts_on_error_ = false;
  log::RepeatedError user_complaint_;
};

}  // namespace

billing::BudgetScope budget_scope_in(const std::string& config) {
  return std::bind_front(&BudgetRule::covers, std::make_shared<BudgetRule>(config));
}

}  // namespace steward::server
