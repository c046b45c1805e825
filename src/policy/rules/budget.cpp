// Tells the submitter the most that a job may cost, and rejects it if its account has less left.
// Balances and prices come from stewardd's snapshot, so nothing here waits for stewardd.
#include "core/config/service_settings.h"
#include "policy/engine/amount.h"
#include "policy/engine/rule.h"

namespace steward::policy {
namespace {

using namespace std::chrono_literals;

/// A balance that a job must fit.
struct MoneyLimit {
  Money available;
  bool is_cap;
  UnixTime from;  ///< 0 if it is the present balance.

  std::string name(const Job& job, bool starts_sentence) const {
    const char* cap = starts_sentence ? "Your cap in account" : "your cap in account";
    const char* whole = starts_sentence ? "Account" : "account";
    return fmt::format("{} {}", is_cap ? cap : whole, printable(job.account()));
  }
  std::string when() const {
    return from == 0 ? ""
                     : fmt::format(" from {} on, when the job may still run", Day::of(from).text());
  }
};

/// A run is charged on the day that it ends. That may be any day from today on, because its owner
/// can move its start forward.
std::optional<MoneyLimit> tightest_limit(const Job& job, const Partition& partition) {
  constexpr uint64_t kLatestStart = uint64_t{1} << 40;
  if (!job.funds().budget) return std::nullopt;
  const UnixTime now = job.context().time / 1000;
  const auto begin =
      static_cast<UnixTime>(std::min(job.spec().begin_time.value_or(0), kLatestStart));
  const UnixTime end = latest_end(std::max(now, begin), job.time_limit(partition));
  std::optional<MoneyLimit> tightest;
  for (const std::optional<uint32_t> uid : {std::optional<uint32_t>(), {job.owner()}}) {
    const auto consider = [&](std::optional<Money> left, UnixTime from) {
      if (left && (!tightest || *left < tightest->available))
        tightest = {*left, uid.has_value(), from};
    };
    const Budget::Funds funds = job.funds().available_to(job.account(), uid, now, end);
    consider(funds.settled, 0);
    for (const auto& [from, left] : funds.later) consider(left, from);
  }
  return tightest;
}

class BudgetRule final : public Rule {
 public:
  BudgetRule(const Yaml& settings, ConfigFiles& files)
      : source_{fmt::format("{}/{}", ServiceSettings::state_directory(files), Budget::kFileName),
                settings["reserve_for"].duration_or(10min)},
        is_quiet_(settings["quiet"].flag_or(false)) {
    if (source_.stale_after < 1s) settings["reserve_for"].fail("'reserve_for' is at least 1s");
  }

  void declare(Needs& needs) const override {
    needs.defaults = needs.sizes = true;
    needs.budget = source_;
  }

  Verdict judge(const Job& job, const Partition& partition) const override {
    const std::optional<MoneyLimit> limit = tightest_limit(job, partition);
    if (!limit) return Verdict::accept();
    const Money available = limit->available;
    if (job.funds().starts_rerun && !job.is_as_it_was() && available < Money()) {
      return Verdict::reject(
                 "{} has no money left for this job's next run{}. See 'steward bill balance'.",
                 limit->name(job, true), limit->when())
          .as(Refusal::accounting_policy)
          .about("next run");
    }
    const std::optional<Money> cost = cost_in(job, partition);
    if (!cost) {
      return Verdict::reject(
                 "Account {} has a budget, so a job in partition {} needs a time limit. Add {}.",
                 printable(job.account()), partition.name,
                 job.option("--time=2:00:00", "TimeLimit=2:00:00"))
          .as(Refusal::accounting_policy)
          .about("time in " + job.account());
    }
    if (available <= Money() && !job.is_update() &&
        job.funds().budget->tariff.is_rounded_to_free(job.spec(), as_priced(job, partition),
                                                      association_of(job))) {
      return Verdict::reject("{} has no money left{}. See 'steward bill balance'.",
                             limit->name(job, true), limit->when())
          .as(Refusal::accounting_policy);
    }
    if (*cost - counted_already(job) <= std::max(available, Money())) return Verdict::accept();
    return Verdict::reject(
               "This job may cost up to {} in partition {}, which is more than {} has left{}. "
               "Ask for less time or fewer resources, or see 'steward bill balance'.",
               with_currency(job, *cost), partition.name, limit->name(job, false), limit->when())
        .as(Refusal::accounting_policy);
  }

  void on_acceptance(Draft& job) const override {
    if (!job.funds().budget) return;
    const std::optional<Money> cost = cost_anywhere(job);
    const Money added = cost.value_or(Money()) - counted_already(job);
    const auto is_limited = [&](const Partition* each) {
      return tightest_limit(job, *each).has_value();
    };
    if (added > Money() && std::ranges::any_of(job.partitions(), is_limited)) job.reserve(added);
    if (is_quiet_ || job.is_update() || cost == Money()) return;
    const std::string_view subject = job.is_component() ? "This part of the job" : "This job";
    job.tell_user(cost
                      ? fmt::format("{} may cost up to {}.", subject, with_currency(job, *cost))
                      : fmt::format("{} has no time limit, and so no limit to its cost.", subject));
  }

 private:
  static std::string with_currency(const Job& job, Money amount) {
    return fmt::format("{} {}", amount.text(2), printable(job.funds().budget->tariff.currency));
  }

  static const Partition& as_priced(const Job& job, const Partition& partition) {
    const Partition* recorded = job.funds().priced_partitions.find(partition.name);
    return *(recorded != nullptr ? recorded : &partition);
  }

  static Tariff::Association association_of(const Job& job) {
    return job.funds().budget->association_of(job.account(), job.qos_list());
  }

  static std::optional<Money> cost_in(const Job& job, const Partition& partition) {
    require_shapes(partition);
    const auto each = job.funds().budget->tariff.greatest_cost(
        job.spec(), as_priced(job, partition), association_of(job), job.time_limit(partition));
    return each ? std::optional(for_tasks(*each, job.tasks())) : std::nullopt;
  }

  static std::optional<Money> cost_anywhere(const Job& job) {
    Money greatest;
    for (const Partition* partition : job.partitions()) {
      const std::optional<Money> cost = cost_in(job, *partition);
      if (!cost) return std::nullopt;
      greatest = std::max(greatest, *cost);
    }
    return greatest;
  }

  /// An update needs money only for what it adds to the account's load.
  static Money counted_already(const Job& job) {
    if (!job.is_update()) return {};
    const Job before = job.as_it_was();
    if (before.account() != job.account()) return {};
    return cost_anywhere(before).value_or(Money{Money::kMaxUnits});
  }

  BudgetSource source_;
  bool is_quiet_;
};

}  // namespace

extern const RuleType kBudget{.name = "budget",
                              .keys = "reserve_for quiet",
                              .make = make_rule<BudgetRule>,
                              .at_most_once = true};

}  // namespace steward::policy
