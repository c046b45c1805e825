// Adds a submitter to the accounts that `file` maps their Unix groups to. The rule only asks for
// that; another thread does it, and a job that needs the account is judged again afterwards.
#include <algorithm>
#include "policy/engine/onboarding.h"
#include "policy/engine/rule.h"

namespace steward::policy {
namespace {

class AutoOnboard final : public Rule {
 public:
  AutoOnboard(const Yaml& settings, ConfigFiles& files)
      : onboarding_(std::make_shared<Onboarding>(Onboarding::read(settings, files))) {}

  void declare(Needs& needs) const override {
    needs.user = needs.defaults = true;
    needs.onboarding = onboarding_;
  }

  void amend(Draft& job) const override {
    if (job.is_update()) return;
    job.user();  // Throws if the groups are unknown, which would otherwise look like nothing to do.
    for (const Membership& membership : job.context().memberships) {
      if (!membership.is_member && membership.error.empty()) job.join_account(membership.account);
    }
    // Slurm learns a new user's default account only after this request. The default will be the
    // first account that the user joins.
    const auto& all = job.context().memberships;
    const auto first = std::ranges::find(all, true, &Membership::is_member);
    if (first != all.end() && job.account().empty()) job.set(&JobSpec::account, first->account);
  }

  Verdict judge(const Job& job, const Partition& /*partition*/) const override {
    if (job.is_update()) return Verdict::accept();
    const std::string needed = job.account();
    const Membership* failed = nullptr;
    for (const Membership& membership : job.context().memberships) {
      // With no default account yet, any of them will do.
      if (membership.is_member || !(needed.empty() || needed == membership.account)) continue;
      if (membership.error.empty()) {
        return Verdict::wait(fmt::format(
            "You are being added to account {}. Try again in a moment.", membership.account));
      }
      failed = &membership;
    }
    if (failed != nullptr)
      throw Error("adding you to account {} failed ({})", failed->account, failed->error);
    return Verdict::accept();
  }

 private:
  std::shared_ptr<const Onboarding> onboarding_;
};

}  // namespace

extern const RuleType kAutoOnboard{.name = "auto_onboard",
                                   .keys = "file sacctmgr timeout",
                                   .make = make_rule<AutoOnboard>,
                                   .at_most_once = true};

}  // namespace steward::policy
