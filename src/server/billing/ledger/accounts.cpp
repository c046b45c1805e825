#include "server/billing/ledger/accounts.h"

namespace steward::billing {

AccountTrees read_account_trees(Store& store) {
  AccountTrees trees;
  for (Store::Rows rows = store.query("SELECT cluster, name, parent FROM accounts"); rows->next();)
    trees[rows->text(0)].parents.emplace(rows->text(1), rows->text(2));
  return trees;
}

AccountTree read_account_tree(Store& store) {
  return std::move(read_account_trees(store)[store.cluster()]);
}

void update_account_tree(Store& store, const AccountTree& tree) {
  const AccountTree known = read_account_tree(store);
  for (const auto& [name, parent] : tree.parents) {
    const auto found = known.parents.find(name);
    if (found == known.parents.end() || (found->second != parent && !parent.empty()))
      store.run(
          "INSERT INTO accounts VALUES (?, ?, ?) ON CONFLICT (cluster, name) DO UPDATE SET parent "
          "= ?3",
          {store.cluster(), name, parent});
  }
}

}  // namespace steward::billing
