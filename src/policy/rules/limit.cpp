// Rejects a job with more than `max` or less than `min` of some quantity, or not a `multiple_of` an
// amount of it, or that leaves out an option in `require` or has one in `forbid`.
#include <cmath>

#include "policy/engine/maximum_check.h"
#include "policy/engine/rule.h"
#include "policy/engine/spreading.h"

namespace steward::policy {
namespace {

struct Option {
  std::string_view name;
  std::string_view advice;
  bool (*is_given)(const Job&);
};

constexpr std::array kOptions{
    Option{"time", "--time=2:00:00",
           [](const Job& job) { return job.spec().time_limit.has_value(); }},
    Option{"memory", "--mem=4G or --mem-per-cpu=1G",
           [](const Job& job) { return memory_request(job.spec()).has_value(); }},
    Option{"nodes", "--nodes=1", [](const Job& job) { return job.spec().min_nodes.has_value(); }},
    Option{"partition", "--partition=NAME", [](const Job& job) { return job.names_partition(); }},
    Option{"qos", "--qos=NAME", [](const Job& job) { return !text_of(job.spec().qos).empty(); }},
};

/// The kinds of request that a site may forbid.
constexpr std::array kForbiddable{
    Option{"heterogeneous", "be heterogeneous. Submit each part by itself",
           [](const Job& job) { return job.is_component(); }},
    Option{"ntasks_per_gpu", "use --ntasks-per-gpu. Use --gpus with --ntasks",
           [](const Job& job) { return job.spec().ntasks_per_tres.has_value(); }},
};

std::vector<Option> chosen_from(std::span<const Option> options, const Yaml& list) {
  std::vector<std::string_view> names(options.size());
  std::ranges::transform(options, names.begin(), &Option::name);
  std::vector<Option> chosen;
  for (const Yaml& item : list.items()) chosen.push_back(options[item.choice(names)]);
  return chosen;
}

/// The resolution is fine enough that repeated updates cannot raise a ratio unnoticed.
uint64_t as_degree(double excess) {
  return excess >= 0x1p50 ? kUnlimited : static_cast<uint64_t>(std::ceil(excess * 1024));
}

class Limit final : public Rule {
 public:
  Limit(const Yaml& settings, ConfigFiles& /*files*/)
      : scope_(settings),
        max_(Amount::read_all(settings["max"])),
        min_(Amount::read_all(settings["min"])),
        multiple_of_(Amount::read_all(settings["multiple_of"])),
        required_(chosen_from(kOptions, settings["require"])),
        forbidden_(chosen_from(kForbiddable, settings["forbid"])) {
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
    for (const Option& option : required_) {
      if (job.is_update() || option.is_given(job)) continue;
      verdict.add(Verdict::reject("{} must state its {}. Add {}.", check.subject(), option.name,
                                  option.advice));
    }
    for (const Option& way : forbidden_) {
      if (job.is_update() || !way.is_given(job)) continue;
      verdict.add(Verdict::reject("{} cannot {}.", check.subject(), way.advice));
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
  std::vector<Option> required_;
  std::vector<Option> forbidden_;
};

}  // namespace

extern const RuleType kLimit{"limit", "max min multiple_of require forbid", make_rule<Limit>};

}  // namespace steward::policy
