// Rejects a job with which its owner would have more than `max`, counting their pending and running
// jobs that the rule covers.
#include "policy/engine/scope.h"
#include "policy/engine/spreading.h"

namespace steward::policy {
namespace {

class LimitUser final : public Rule {
 public:
  LimitUser(const Yaml& settings, ConfigFiles& /*files*/)
      : scope_(std::make_shared<Scope>(settings)) {
    const Yaml max = settings["max"];
    std::vector<std::string_view> keys = quantity_names();
    keys.insert(keys.begin(), "jobs");
    max.allow_only(keys);
    if (max.entries().empty()) settings.fail("limit_user needs 'max', as in 'max: {{jobs: 2}}'");
    for (const Yaml& entry : max.entries()) {
      if (entry.key() == "jobs") {
        most_jobs_ = entry.number(0, 1'000'000'000);
      } else {
        amounts_.emplace_back(*find_quantity(entry.key()), entry);
      }
    }
  }

  void declare(Needs& needs) const override {
    needs.counted.push_back(scope_);
    for (const Amount& amount : amounts_) needs.sizes |= amount.quantity().is_of_nodes;
  }

  /// A job counts with the most that it may get. So if it would get more on more nodes, and leaves
  /// their number to Slurm, it is kept on the fewest.
  void amend(Draft& job) const override {
    if (amounts_.empty() || has_own_maximum(job) || !may_grow_further(job)) return;
    uint64_t fewest = 0;
    bool grows = false;
    for (const Partition* partition : job.partitions()) {
      const NodeRange nodes = allocated_nodes(job.spec(), *partition);
      fewest = std::max(fewest, nodes.fewest);
      if (nodes.most == nodes.fewest || !scope_->covers(job, *partition)) continue;
      const JobSize packed = counted_size(job, *partition, nodes.fewest);
      const JobSize spread = counted_size(job, *partition, nodes.most);
      grows |= std::ranges::any_of(amounts_, [&](const Amount& amount) {
        return amount.quantity().of(spread) > amount.quantity().of(packed);
      });
    }
    if (grows) keep_from_spreading(job, fewest);
  }

  Verdict judge(const Job& job, const Partition& partition) const override {
    const JobTotals own = totals_of(job, partition, job.tasks());
    const auto is_enough = [&](const JobTotals& at_most) {
      // A ratio may be higher with fewer jobs.
      return std::ranges::none_of(amounts_, is_ratio) &&
             check(job, partition, own, at_most).violations().empty();
    };
    return check(job, partition, own, job.context().user_totals.of(*scope_, job, is_enough));
  }

 private:
  static bool is_ratio(const Amount& amount) {
    return amount.quantity().name.find("_per_") != std::string_view::npos;
  }

  Verdict check(const Job& job, const Partition& partition, const JobTotals& own,
                const JobTotals& others) const {
    JobTotals all = others;
    all += own;
    Verdict verdict;
    const auto reject = [&](std::string_view name, const std::string& most, const std::string& has,
                            double excess, bool is_too_large_alone) {
      const std::string jobs = scope_->describe(job, partition);
      verdict.add(
          Verdict::reject("Each user may have {} pending or running{}{}, and you would have {}. {}",
                          most, jobs.empty() ? "" : " ", jobs, has,
                          is_too_large_alone ? "Ask for less."
                                             : "Wait for one of your jobs to end, or cancel one.")
              .as(Refusal::accounting_policy)
              .about(std::string(name))
              .by(as_degree(excess))
              .anywhere());
    };
    if (most_jobs_ && all.jobs > *most_jobs_) {
      reject("jobs", "at most " + counted(*most_jobs_, "job"), std::to_string(all.jobs),
             static_cast<double>(all.jobs - *most_jobs_), own.jobs > *most_jobs_);
    }
    for (const Amount& amount : amounts_) {
      const Quantity& quantity = amount.quantity();
      const std::optional<double> most = amount.largest_in(partition);
      const double alone = quantity.of(own.size).value_or(0);
      const double has = quantity.of(all.size).value_or(0);
      if (!most || alone == 0 || has <= *most) continue;
      reject(quantity.name, fmt::format("at most {} in jobs that are", quantity.with_noun(*most)),
             quantity.format(has), has - *most, alone > *most);
    }
    return verdict;
  }

  std::shared_ptr<const Scope> scope_;
  Number most_jobs_;
  std::vector<Amount> amounts_;
};

}  // namespace

extern const RuleType kLimitUser{"limit_user", "max", make_rule<LimitUser>};

}  // namespace steward::policy
