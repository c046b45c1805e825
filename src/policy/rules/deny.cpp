// Rejects every job that matches `when` and does not match `except`.
#include "policy/engine/scope.h"

namespace steward::policy {
namespace {

class Deny final : public Rule {
 public:
  Deny(const Yaml& settings, ConfigFiles& /*files*/) : scope_(settings) {
    if (!settings["when"] && !settings["except"])
      settings.fail("deny needs 'when' or 'except', or it would reject every job");
    if (!settings["when"] && trim(settings["message"].text_or("")).empty())
      settings.fail("deny without 'when' needs a 'message' that tells the user what to do");
  }

  Verdict judge(const Job& job, const Partition& partition) const override {
    const std::string jobs = scope_.describe(job, partition);
    return Verdict::reject("This site does not allow {}.",
                           jobs.empty() ? "this job" : "a job " + jobs);
  }

 private:
  Scope scope_;
};

}  // namespace

extern const RuleType kDeny{"deny", "", make_rule<Deny>};

}  // namespace steward::policy
