#include "entry/stewardd/budget_scope.h"

#include "commands/usage/job_scope.h"
#include "core/base/log.h"
#include "core/config/last_good.h"
#include "policy/engine/policy.h"

namespace steward::server {
namespace {

/// Reads only the budget rule, because loading the whole policy would run the site's Lua.
class BudgetRule {
 public:
  explicit BudgetRule(std::string config) : config_(std::move(config)) { reload(); }

  bool covers(const JobRecord& queued, const Cluster& cluster, const AccountTree& accounts) {
    reload();
    if (!settings_.scope) return false;
    try {
      return commands::scope_covers(*settings_.scope, queued, cluster, accounts);
    } catch (const std::runtime_error& error) {
      user_error_.report(
          fmt::format("cannot tell whether the budget rule covers a job: {}", error.what()));
      return !settings_.accepts_on_error;
    }
  }

 private:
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
