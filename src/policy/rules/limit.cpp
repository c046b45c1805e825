// Rejects a job with more than `max` or less than `min` of some quantity, or not a `multiple_of` an
// amount of it, or that leaves out an option in `require` or has one in `forbid`.
#include <cmath>

#include "policy/engine/maximum_check.h"
#include "policy/engine/rule.h"
#include "policy/engine/spreading.h"
#include "policy/rules/job_option.h"

namespace steward::policy {
namespace {

class Limit final : public Rule {
 public:
  Limit(const Yaml& settings, ConfigFiles& /*files*/)
      : scope_(settings),
        max_(Amount::read_all(settings["max"])),
        min_(Amount::read_all(settings["min"])),
        multiple_of_(Amount::read_all(settings["multiple_of"])),
        required_(JobOption::read_all(settings["require"])),
        forbidden_(JobOption::read_all(settings["forbid"])) {
    if (max_.empty() && min_.empty() && multiple_of_.empty() && required_.empty() &&
        forbidden_.empty())
      settings.fail(
          "a limit needs 'max', 'min', 'multiple_of', 'require' or 'forbid', as in 'max: {{time: "
          "2d}}'");
  }

  void declare(Needs& needs) const override {
    for (const auto* amounts : {&max_, &min_, &multiple_of_}) {
      for (const Amount& amount : *amounts) needs.sizes |= amount.quantity().is_of_nodes;
    }
    for (const auto* options : {&required_, &forbidden_})
      needs.sizes |= std::ranges::any_of(*options, &JobOption::is_about_gpus);
  }

  void amend(Draft& job) const override {
    if (max_.empty() || has_own_maximum(job) || !may_grow_further(job)) return;
    uint64_t allowed = kUnlimited;
    for (const Partition* partition : job.partitions()) {
      if (!scope_.covers(job, *partition)) continue;
      allowed = std::min(
          allowed,
          MaximumCheck(max_, scope_, job, *partition).most_nodes_within().value_or(kUnlimited));
    }
    keep_from_spreading(job, allowed);
  }

  Verdict judge(const Job& job, const Partition& partition) const override {
    Verdict verdict;
    const Check check{scope_, job, partition, verdict};
    for (const JobOption& option : required_) {
      if (!option.value_in(job).empty()) continue;
      verdict.add(Verdict::reject("{} must {}.", check.subject(), option.if_missing)
                      .about("without " + option.name));
    }
    for (const JobOption& option : forbidden_) {
      const std::string value = option.may_be_default(job) ? "" : option.value_in(job);
      if (value.empty()) continue;
      verdict.add(Verdict::reject("{} cannot {}.", check.subject(), option.if_present)
                      .about(fmt::format("with {} {}", option.name, value)));
    }
    for (const MaximumCheck::Excess& excess : MaximumCheck(max_, scope_, job, partition).excesses())
      check.at_most(excess, max_);
    // With a range of nodes the job may get either end.
    for (const RangeEnd end : {RangeEnd::largest, RangeEnd::smallest}) {
      if (end == RangeEnd::smallest && !job.spec().max_nodes && !job.spec().tres_per_socket) break;
      for (const Amount& least : min_)
        check.bound(least, end, "at least", [](double has, double bound) { return bound - has; });
      for (const Amount& step : multiple_of_) {
        check.bound(step, end, "a multiple of", [](double has, double bound) {
          return bound > 0 && std::fmod(has, bound) != 0 ? has : 0;
        });
      }
    }
    return verdict;
  }

 private:
  struct Check {
    const Scope& scope;
    const Job& job;
    const Partition& partition;
    Verdict& verdict;

    /// `A job with account course-1`. A share of a node differs between partitions.
    std::string subject(bool is_share = false) const {
      const std::string jobs = scope.describe(job, partition, is_share);
      return jobs.empty() ? "A job" : "A job " + jobs;
    }

    void reject(const Amount& amount, std::string_view relation, double bound,
                const std::string& has, std::string_view options, double excess) const {
      const Quantity& quantity = amount.quantity();
      verdict.add(Verdict::reject("{} must have {} {}, and this one has {}. Change {}.",
                                  subject(amount.is_share()), relation, quantity.with_noun(bound),
                                  has, options)
                      .as(Refusal::accounting_policy)
                      .about(fmt::format("{} {}", relation, quantity.name))
                      .by(as_degree(excess)));
    }

    void at_most(const MaximumCheck::Excess& excess, std::span<const Amount> amounts) const {
      const Quantity& quantity = *excess.quantity;
      const auto amount = std::ranges::find(amounts, &quantity,
                                            [](const Amount& each) { return &each.quantity(); });
      reject(*amount, "at most", excess.bound, quantity.format(excess.shown) + excess.cause,
             excess.is_from_spreading
                 ? job.option("--nodes", "NumNodes")
                 : job.option(quantity.submit_options, quantity.update_options),
             excess.worst - excess.bound);
    }

    void bound(const Amount& amount, RangeEnd end, std::string_view relation,
               double (*excess)(double has, double bound)) const {
      const Quantity& quantity = amount.quantity();
      const auto bound = amount.smallest_in(partition);
      const auto has = measure(quantity, job, partition, end);
      if (!has || !bound || excess(*has, *bound) <= 0) return;
      const bool by_whole_nodes = quantity.is_of_nodes && has_whole_nodes(job.spec(), partition);
      reject(amount, relation, *bound,
             quantity.format(*has) + (by_whole_nodes ? " as it takes whole nodes" : ""),
             job.option(quantity.submit_options, quantity.update_options), excess(*has, *bound));
    }
  };

  Scope scope_;
  std::vector<Amount> max_;
  std::vector<Amount> min_;
  std::vector<Amount> multiple_of_;
  std::vector<JobOption> required_;
  std::vector<JobOption> forbidden_;
};

}  // namespace

extern const RuleType kLimit{"limit", "max min multiple_of require forbid", make_rule<Limit>};

}  // namespace steward::policy
