#pragma once

#include "core/model/account_tree.h"
#include "core/store/store.h"

// The ledger's copy of Slurm's hierarchy of accounts.
namespace steward::billing {

AccountTree read_account_tree(Store& store);

/// An account that Slurm no longer lists keeps its last parent.
void update_account_tree(Store& store, const AccountTree& tree);

}  // namespace steward::billing
