// Rejects a job that asks for no GPU. `resources` lists what counts as one.
#include "policy/engine/scope.h"

namespace steward::policy {
namespace {

class RequireGpu final : public Rule {
 public:
  RequireGpu(const Yaml& settings, ConfigFiles& /*files*/)
      : scope_(settings), resources_(settings["resources"].texts_or({"gpu", "shard", "mps"})) {
    if (resources_.empty())
      settings["resources"].fail("'resources' is empty, so no job could pass");
  }

  Verdict judge(const Job& job, const Partition& partition) const override {
    for (const std::string& resource : resources_) {
      if (requests(job.spec(), resource)) return Verdict::accept();
    }
    const std::string jobs = scope_.describe(job, partition);
    const bool names_more = !jobs.empty() && jobs != "in partition " + partition.name;
    return Verdict::reject("{}. Add {}{}.",
                           names_more ? "Only GPU jobs can run " + jobs
                                      : fmt::format("Partition {} is for GPU jobs", partition.name),
                           remedy(job),
                           scope_.depends_on_partition() ? " or choose another partition" : "")
        .as(Refusal::gres);
  }

 private:
  std::string remedy(const Job& job) const {
    if (!job.is_update() && resources_.front() == "gpu") return "--gpus=1";
    return fmt::format("{}={}:1", job.option("--gres", "Gres"), resources_.front());
  }

  Scope scope_;
  Strings resources_;
};

}  // namespace

extern const RuleType kRequireGpu{"require_gpu", "resources", make_rule<RequireGpu>};

}  // namespace steward::policy
