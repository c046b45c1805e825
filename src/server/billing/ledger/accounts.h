#pragma once

#include "core/model/account_tree.h"
#include "core/store/store.h"

namespace steward::billing {

/// By cluster.
using AccountTrees = std::map<std::string, AccountTree>;

AccountTrees read_account_trees(Store& store);
/// This cluster's.
AccountTree read_account_tree(Store& store);

/// An account that Slurm no longer has keeps its last parent.
void update_account_tree(Store& store, const AccountTree& tree);

}  // namespace steward::billing
