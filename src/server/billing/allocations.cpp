#include "server/billing/allocations.h"

#include "server/billing/ledger/accounts.h"

namespace steward::billing {

Payer Payer::of(const Entry& grant) {
  if (grant.run.user.empty()) return {grant.run.account};
  return {grant.run.account, grant.run.user == kEachUserName ? kEachUser : grant.run.uid};
}

namespace {

Allocations allocations_of(std::vector<Entry> all, Store& store, Day today, bool keeps_finished) {
  Allocations found{today, read_account_tree(store)};
  std::map<Payer, std::vector<Entry>> by_payer;
  for (Entry& grant : all) {
    const Payer payer = Payer::of(grant);
    if (payer.is_cap() && grant.run.cluster != store.cluster()) continue;
    if (payer.is_cap()) found.user_names[payer.uid] = grant.run.user;
    by_payer[payer].push_back(std::move(grant));
  }
  for (auto& [payer, grants] : by_payer) {
    const auto for_each = by_payer.find({payer.account, Payer::kEachUser});
    if (payer.uid >= 0 && for_each != by_payer.end())
      grants.insert(grants.end(), for_each->second.begin(), for_each->second.end());
    GrantPeriods periods(grants, store.cluster(), today);
    if (!periods.covers_this_cluster()) continue;
    std::set<Day> changes = periods.changes();
    changes.erase(Validity::kAlways);
    changes.erase(Validity::kForEver.next());
    if (!changes.empty()) found.changes[payer.account].merge(changes);
    if (!keeps_finished) periods.drop_finished();
    if (!payer.is_cap() || !periods.all().empty()) found.periods.emplace(payer, std::move(periods));
  }
  return found;
}

}  // namespace

Allocations Allocations::read(Store& store, Day today, bool keeps_finished) {
  return allocations_of(all_grants(store), store, today, keeps_finished);
}

Allocations Allocations::read_as_of(Store& store, Day day) {
  std::vector<Entry> grants = all_grants(store);
  const UnixTime end = day.next().start();
  for (Entry& grant : grants) {
    // It stays in the list, because it also pays for the charges before it.
    if (grant.validity == Validity() && grant.recorded >= end) grant.booked = {};
  }
  return allocations_of(std::move(grants), store, day, true);
}

bool Allocations::differ_between(std::string_view account, Day first, Day last) const {
  if (first >= last || changes.empty()) return false;
  return std::ranges::any_of(tree.lineage_of(account), [&](const std::string& name) {
    const auto days = changes.find(name);
    return days != changes.end() &&
           days->second.upper_bound(first) != days->second.upper_bound(last);
  });
}

}  // namespace steward::billing
