#include "server/billing/ledger/accounts.h"

namespace steward::billing {

AccountTree read_account_tree(Store& store) {
  AccountTree tree;
  for (Store::Rows rows = store.query("SELECT name, parent FROM accounts"); rows->next();)
    tree.parents.emplace(rows->text(0), rows->text(1));
  return tree;
}

void update_account_tree(Store& store, const AccountTree& tree) {
  const AccountTree known = read_account_tree(store);
  for (const auto& [name, parent] : tree.parents) {
    const auto found = known.parents.find(name);
    if (found == known.parents.end() || (found->second != parent && !parent.empty()))
      store.run("INSERT OR REPLACE INTO accounts VALUES (?, ?)", {name, parent});
  }
}

}  // namespace steward::billing
