#include "entry/stewardd/budget_scope.h"

#include "core/base/log.h"
#include "core/config/last_good.h"
#include "core/os/unix_users.h"
#include "policy/engine/policy.h"
#include "policy/engine/scope.h"

namespace steward::server {
namespace {

/// Reads only the budget rule, because loading the whole policy would run the site's Lua.
class BudgetRule {
 public:
  explicit BudgetRule(std::string config) : config_(std::move(config)) { reload(); }

  bool covers(const JobRecord& queued, const Cluster& cluster, const AccountTree& accounts) {
    reload();
    if (!settings_.scope) return false;
    policy::Needs needs;
    settings_.scope->declare(needs);
    const Request request = queued.as_request();
    policy::Context context{.time = unix_milliseconds()};
    context.lineages.ask = std::bind_front(&AccountTree::lineage_of, &accounts);
    context.cluster = std::shared_ptr<const Cluster>(std::shared_ptr<void>(), &cluster);
    context.defaults.emplace();
    try {
      if (needs.user) context.user = user_of(queued.uid);
      return settings_.scope->covers(policy::Job(request, context, request.spec));
    } catch (const std::runtime_error& error) {
      user_error_.report(
          fmt::format("cannot tell whether the budget rule covers a job: {}", error.what()));
      return !settings_.accepts_on_error;
    }
  }

 private:
  static std::shared_ptr<const policy::User> user_of(uint32_t uid) {
    const auto user = find_user(uid);
    if (!user) throw Error("there is no user with uid {}", uid);
    return std::make_shared<policy::User>(policy::User{user->name, groups_of(*user)});
  }

  struct Settings {
    std::optional<policy::Scope> scope;  ///< Nullopt if no budget rule is enforced.
    bool accepts_on_error = false;
  };

  static Settings read(ConfigFiles& files) {
    if (!files.main().has("billing"))
      throw Error("{} has lost its 'billing' section", files.main_path());
    Settings settings;
    for (const Yaml& rule : policy::kPolicySection.read_key(files, "rules").items()) {
      if (rule["use"].text_or("") == "budget" && rule["mode"].text_or("enforce") == "enforce")
        settings = {policy::Scope(rule), rule["on_error"].text_or("") == "accept"};
    }
    return settings;
  }

  void reload() {
    if (const FileStamp stamp = FileStamp::of(config_); std::exchange(stamp_, stamp) == stamp)
      return;
    InForce<Settings> loaded = read_or_last_good(ConfigFiles(config_), last_good_, read);
    if (!loaded.error.empty()) log::error("the budget rule stays as it was: {}", loaded.error);
    settings_ = std::move(loaded.value).value_or(Settings());
  }

  std::string config_;
  FileStamp stamp_;
  std::optional<ConfigFiles> last_good_;
  Settings settings_;
  log::RepeatedError user_error_;
};

}  // namespace

billing::BudgetScope budget_scope_in(const std::string& config) {
  return std::bind_front(&BudgetRule::covers, std::make_shared<BudgetRule>(config));
}

}  // namespace steward::server
