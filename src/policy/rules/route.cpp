// Sends a new job without a partition to the partitions in `to`. With `override`, it sends every
// new job there.
#include "policy/engine/rule.h"

namespace steward::policy {
namespace {

class Route final : public Rule {
 public:
  Route(const Yaml& settings, ConfigFiles& /*files*/)
      : to_(settings["to"].names()), overrides_(settings["override"].flag_or(false)) {
    if (to_.empty()) settings.fail("route needs 'to', as in 'to: gpu'");
  }

  void amend(Draft& job) const override {
    const bool is_placed =
        !split(text_of(job.spec().partition), ",").empty() || job.spec().reservation;
    if (job.is_update() || (is_placed && !overrides_)) return;
    job.move_to(to_);
  }

 private:
  Strings to_;
  bool overrides_;
};

}  // namespace

extern const RuleType kRoute{.name = "route",
                             .keys = "to override",
                             .make = make_rule<Route>,
                             .only_amends = true,
                             .places_jobs = true};

}  // namespace steward::policy
