#include "core/model/account_tree.h"

#include <set>

namespace steward {

Strings AccountTree::lineage_of(std::string_view account) const {
  Strings lineage{std::string(account)};
  // Deleted accounts keep their last parents, which can form a cycle.
  for (auto found = parents.find(account);
       found != parents.end() && !found->second.empty() && !contains(lineage, found->second);
       found = parents.find(found->second))
    lineage.push_back(found->second);
  return lineage;
}

Strings AccountTree::subtrees_of(const Strings& accounts) const {
  if (accounts.empty()) return {};
  const std::set<std::string> tops(accounts.begin(), accounts.end());
  const auto is_top = [&](const std::string& name) { return tops.contains(name); };
  Strings all(tops.begin(), tops.end());
  for (const auto& [account, parent] : parents) {
    if (!is_top(account) && std::ranges::any_of(lineage_of(account), is_top))
      all.push_back(account);
  }
  return all;
}

std::set<std::string> AccountTree::with_ancestors(const Strings& accounts) const {
  std::set<std::string> all;
  for (const std::string& account : accounts) {
    for (std::string& name : lineage_of(account)) all.insert(std::move(name));
  }
  return all;
}

}  // namespace steward
