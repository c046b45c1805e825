#include "server/billing/ledger/filter.h"

#include "core/os/unix_users.h"
#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/clusters.h"

namespace steward::billing {
namespace {

/// Matches these accounts and those below them. Each cluster has its own hierarchy.
Filter in_subtrees(Store& store, const Strings& tops) {
  AccountTrees trees = read_account_trees(store);
  Strings clusters = cluster_names(store);
  clusters.push_back(kAllClusters);
  std::map<Strings, Strings> clusters_by_accounts;
  for (const std::string& cluster : clusters) {
    const AccountTree& tree = trees[cluster == kAllClusters ? store.cluster() : cluster];
    clusters_by_accounts[tree.subtrees_of(tops)].push_back(cluster);
  }

  Filter filter;
  const auto is_among = [&](std::string_view column, const Strings& names) {
    filter.values.insert(filter.values.end(), names.begin(), names.end());
    return fmt::format("{} IN ({})", column, join(Strings(names.size(), "?"), ", "));
  };
  Strings choices;
  for (const auto& [accounts, those] : clusters_by_accounts) {
    choices.push_back(is_among("account", accounts));
    if (clusters_by_accounts.size() > 1) choices.back() += " AND " + is_among("cluster", those);
  }
  filter.clauses = fmt::format("({})", join(choices, " OR "));
  return filter;
}

/// On another cluster the uid may be another person's, so there the name must be the same too.
Filter of_user(Store& store, std::optional<uint32_t> uid) {
  if (!uid) return {"false"};
  if (cluster_names(store).size() < 2) return {"uid = ?", {int64_t{*uid}}};
  return {R"((uid = ? AND (cluster = ? OR lower("user") = ?)))",
          {int64_t{*uid}, store.cluster(), lowercase(user_name_or_number(*uid))}};
}

}  // namespace

void Filter::add(std::string_view clause, const Store::Values& its_values) {
  clauses += fmt::format(" AND {}", clause);
  values.insert(values.end(), its_values.begin(), its_values.end());
}

Filter Filter::of(Store& store, const Selection& selection) {
  Filter filter;
  if (!selection.account.empty()) {
    const Filter accounts = in_subtrees(store, {selection.account});
    filter.add(accounts.clauses, accounts.values);
  }
  if (!selection.user.empty())
    filter.add(R"("user" = ? AND uid IN (SELECT uid FROM totals WHERE period = 0 AND "user" = ?))",
               {selection.user, selection.user});
  if (!selection.cluster.empty())
    filter.add("cluster IN (?, ?)", {selection.cluster, kAllClusters});

  const server::Visibility& visibility = selection.visibility;
  if (visibility.shows_all_charges) return filter;
  Filter visible = of_user(store, visibility.own_uid);
  if (!visibility.coordinated.empty()) {
    const Filter coordinated = in_subtrees(store, visibility.coordinated);
    visible.clauses = fmt::format("({} OR {})", visible.clauses, coordinated.clauses);
    visible.values.insert(visible.values.end(), coordinated.values.begin(),
                          coordinated.values.end());
  }
  filter.add(visible.clauses, visible.values);
  return filter;
}

}  // namespace steward::billing
