// Rejects every job that matches `when` and does not match `except`.
#include "policy/engine/rule.h"

namespace steward::policy {
namespace {

class Deny final : public Rule {
 public:
  Deny(const Yaml& settings, ConfigFiles& /*files*/) {
    if (!settings["when"] && !settings["except"])
      settings.fail("deny needs 'when' or 'except', or it would reject every job");
    if (trim(settings["message"].text_or("")).empty())
      settings.fail("deny needs a 'message' that tells the user what to do instead");
  }

  Verdict judge(const Job& /*job*/, const Partition& /*partition*/) const override {
    return Verdict::reject("The site's message replaces this text.");
  }
};

}  // namespace

extern const RuleType kDeny{"deny", "", make_rule<Deny>};

}  // namespace steward::policy
