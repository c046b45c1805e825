#include "server/billing/balances.h"

#include <unordered_map>

#include "server/billing/ledger/accounts.h"

namespace steward::billing {
namespace {

/// The days over which the daily use is averaged, today included.
constexpr std::array kAveragedDays{7, 30};

/// What one balance has to pay.
struct Demand {
  std::vector<const Spending::Charges*> here;
  std::map<std::string, std::vector<const Spending::Charges*>> elsewhere;
  std::map<std::string, Money> claimed_elsewhere;
};

Money sum_since(const std::vector<const Spending::Charges*>& all, Day day) {
  Money sum;
  for (const Spending::Charges* charges : all) sum += charges->since(day);
  return sum;
}

/// Between two changes the same grants are valid, so the charges of those days are taken together.
void pay(Balance& balance, const Demand& demand, const std::string& cluster, Day today,
         bool is_past) {
  const std::set<Day> days = balance.periods.changes();
  for (auto day = days.begin(); day != days.end() && *day <= today; ++day) {
    const auto next = std::next(day);
    const bool is_current = next == days.end() || *next > today;
    const auto charged = [&](const auto& all) {
      if (is_current && !is_past) return sum_since(all, *day);
      return sum_since(all, *day) - sum_since(all, is_current ? today.next() : *next);
    };
    for (const auto& [other, all] : demand.elsewhere)
      balance.periods.draw(*day, other, charged(all));
    if (is_current && !is_past) {
      for (const auto& [other, amount] : demand.claimed_elsewhere)
        balance.periods.draw(*day, other, amount);
    }
    balance.periods.draw(*day, cluster, charged(demand.here));
  }
}

Money daily_use_of(const Demand& demand, Day today) {
  Money most;
  for (const int length : kAveragedDays) {
    const Day first = today.plus_days(1 - length);
    Money sum = sum_since(demand.here, first);
    for (const auto& [other, all] : demand.elsewhere) sum += sum_since(all, first);
    most = std::max(most, Money{sum.units / length});
  }
  return most;
}

std::set<Day> days_to_sum_from(const std::map<Payer, Balance>& all, Day today) {
  std::set<Day> days;
  for (const int length : kAveragedDays) days.insert(today.plus_days(1 - length));
  for (const auto& [payer, balance] : all) days.merge(balance.periods.changes());
  days.erase(days.upper_bound(today), days.end());
  return days;
}

Budget::Funds funds_of(const Balance& balance, Day today) {
  const auto settled_on = [&](Day day) -> std::optional<Money> {
    const std::optional<Money> available = balance.available_on(day);
    return available ? std::optional(*available + balance.recent) : std::nullopt;
  };
  Budget::Funds funds{settled_on(today), balance.recent};
  std::optional<Money> last = funds.settled;
  for (const Day day : balance.periods.changes()) {
    if (day <= today || day > today.plus_days(kDaysAhead)) continue;
    const std::optional<Money> next = settled_on(day);
    if (std::exchange(last, next) != next) funds.later[day.start()] = next;
  }
  return funds;
}

}  // namespace

void Balance::add(const Claim& claim, UnixTime recent_since) {
  (claim.has_started ? running : queued) += claim.cost;
  if (claim.run.submit >= recent_since && !claim.is_rerun) recent += claim.cost;
  if (claim.is_unbounded) ++unbounded_jobs;
}

std::optional<Money> Balance::available_on(Day day) const {
  const std::optional<GrantPeriod> sum = periods.sum_on(day);
  if (!sum && is_cap) return std::nullopt;
  return (sum ? sum->left() : Money()) - running - queued;
}

std::optional<Money> Balance::available_within(Day first, Day last) const {
  std::optional<Money> least = available_on(first);
  if (last <= first) return least;
  for (const Day day : periods.changes()) {
    if (first < day && day <= std::min(last, first.plus_days(kDaysAhead)))
      least = lesser_limit(least, available_on(day));
  }
  return least;
}

Balances::Balances(const Allocations& allocations) : allocations_(allocations) {
  for (const auto& [payer, periods] : allocations.periods) {
    all_.emplace(payer, Balance{periods, payer.is_cap(),
                                payer.is_cap() ? allocations.user_names.at(payer.uid) : ""});
  }
}

void Balances::subtract(Store& store, const Claims& claims, UnixTime recent_since,
                        std::shared_ptr<const Spending::Past> earlier) {
  take_charges(store, today(), std::move(earlier));
  std::vector<const Claim*> limited;
  for (const Claim& claim : claims) {
    if (!over(claim.account, claim.uid).empty()) limited.push_back(&claim);
  }
  for (const Claim* claim : still_open(store, std::move(limited))) {
    for (Balance* balance : over(claim->account, claim->uid)) balance->add(*claim, recent_since);
  }
}

void Balances::take_charges(Store& store, Day real_today,
                            std::shared_ptr<const Spending::Past> earlier) {
  const bool is_past = today() < real_today;
  std::set<Day> days = days_to_sum_from(all_, today());
  if (is_past) days.insert(today().next());
  const Spending spending(store, days, real_today, std::move(earlier));
  past_ = spending.past();

  std::unordered_map<Balance*, Demand> demands;
  std::optional<AccountTrees> trees;
  const auto for_shared = [&](const std::string& cluster, const std::string& account,
                              const std::function<void(Demand&)>& add) {
    if (!trees) trees = read_account_trees(store);
    for (const std::string& name : (*trees)[cluster].lineage_of(account)) {
      const auto found = all_.find({name});
      if (found != all_.end() && found->second.periods.is_shared()) add(demands[&found->second]);
    }
  };
  for (const auto& each : spending.all()) {
    const auto& [account, uid, cluster] = each.first;
    if (cluster != store.cluster()) {
      for_shared(cluster, account, [&](Demand& demand) {
        demand.elsewhere[each.first.cluster].push_back(&each.second);
      });
      continue;
    }
    for (Balance* balance : over(account, uid)) {
      demands[balance].here.push_back(&each.second);
      if (balance->is_cap && balance->user.empty()) balance->user = each.second.user;
    }
  }
  for (const auto& claims : read_claims(store)) {
    if (claims.first == store.cluster()) continue;
    for (const auto& sum : claims.second)
      for_shared(claims.first, sum.first,
                 [&](Demand& demand) { demand.claimed_elsewhere[claims.first] += sum.second; });
  }
  for (const auto& [balance, demand] : demands) {
    pay(*balance, demand, store.cluster(), today(), is_past);
    balance->daily_use = daily_use_of(demand, today());
  }
}

std::vector<Balance*> Balances::over(std::string_view account, int64_t uid) {
  std::vector<Balance*> found;
  for (const std::string& name : allocations_.tree.lineage_of(account)) {
    if (const auto whole = all_.find({name}); whole != all_.end()) found.push_back(&whole->second);
    // An adjustment has no user.
    if (uid < 0 || allocations_.user_names.empty()) continue;
    auto cap = all_.find({name, uid});
    if (const auto each = all_.find({name, Payer::kEachUser}); cap == all_.end() && each != cap)
      cap = all_.emplace(Payer{name, uid}, Balance{each->second.periods, true}).first;
    if (cap != all_.end()) found.push_back(&cap->second);
  }
  return found;
}

void Balances::add_to(Budget& budget) const {
  budget.has_dates = !allocations_.changes.empty();
  for (const auto& [payer, balance] : all_) {
    (payer.is_cap() ? budget.caps[payer.account][payer.uid] : budget.accounts[payer.account]) =
        funds_of(balance, today());
  }
}

}  // namespace steward::billing
