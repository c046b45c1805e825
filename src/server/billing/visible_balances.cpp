#include "server/billing/visible_balances.h"

#include "core/os/unix_users.h"

namespace steward::billing {

std::string ShownBalance::user() const {
  if (payer->uid < 0 || !balance->user.empty()) return balance->user;
  return user_name_or_number(static_cast<uid_t>(payer->uid));
}

std::vector<ShownBalance> visible_balances(const server::Visibility& visibility,
                                           const std::string& wanted, const AccountTree& tree,
                                           const Balances& all) {
  const std::set<std::string> asked_for =
      tree.with_ancestors(wanted.empty() ? Strings() : tree.subtrees_of({wanted}));
  const Strings below_coordinated = tree.subtrees_of(visibility.coordinated);
  const std::set<std::string> coordinated(below_coordinated.begin(), below_coordinated.end());
  std::set<std::string> visible = tree.with_ancestors(visibility.member_of);
  visible.merge(tree.with_ancestors(below_coordinated));
  const int64_t own_uid = visibility.own_uid ? *visibility.own_uid : Payer::kEachUser;

  std::vector<ShownBalance> shown;
  for (const auto& [payer, balance] : all.all()) {
    const bool sees_all = visibility.shows_all_charges || coordinated.contains(payer.account);
    const bool is_own_cap =
        payer.uid == (all.all().contains({payer.account, own_uid}) ? own_uid : Payer::kEachUser);
    const bool may_see = visible.contains(payer.account) && (!payer.is_cap() || is_own_cap);
    if ((!wanted.empty() && !asked_for.contains(payer.account)) || !(sees_all || may_see)) continue;
    Strings path = tree.lineage_of(payer.account);
    std::ranges::reverse(path);
    shown.push_back({std::move(path), &payer, &balance, sees_all || is_own_cap});
  }
  std::ranges::sort(shown, {},
                    [](const auto& each) { return std::tie(each.path, each.payer->uid); });
  return shown;
}

}  // namespace steward::billing
