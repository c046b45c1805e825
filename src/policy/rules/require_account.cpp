// Rejects a job that does not name its account. A default account does not count.
#include "policy/engine/rule.h"

namespace steward::policy {
namespace {

class RequireAccount final : public Rule {
 public:
  RequireAccount(const Yaml& /*settings*/, ConfigFiles& /*files*/) {}

  Verdict judge(const Job& job, const Partition& /*partition*/) const override {
    if (!trim(text_of(job.spec().account)).empty()) return Verdict::accept();
    return Verdict::reject(
               "Name the account to charge, with {}. To list yours:\n"
               "  sacctmgr -nP show assoc where user=$USER format=account",
               job.option("--account=NAME", "Account=NAME"))
        .as(Refusal::account)
        .anywhere();
  }
};

}  // namespace

extern const RuleType kRequireAccount{"require_account", "", make_rule<RequireAccount>};

}  // namespace steward::policy
