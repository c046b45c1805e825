// Lets a job run in `partitions` as well as where it was sent.
#include "policy/engine/rule.h"

namespace steward::policy {
namespace {

class AddPartitions final : public Rule {
 public:
  AddPartitions(const Yaml& settings, ConfigFiles& /*files*/)
      : partitions_(settings["partitions"].names()) {
    if (partitions_.empty())
      settings.fail("add_partitions needs 'partitions', as in 'partitions: [normal]'");
  }

  void amend(Draft& job) const override {
    if (!job.is_changing(&JobSpec::partition)) return;
    for (const std::string& name : partitions_) {
      if (job.offer_partition(name)) job.tell_log(fmt::format("added partition {}", name));
    }
  }

 private:
  Strings partitions_;
};

}  // namespace

extern const RuleType kAddPartitions{.name = "add_partitions",
                                     .keys = "partitions",
                                     .make = make_rule<AddPartitions>,
                                     .only_amends = true};

}  // namespace steward::policy
