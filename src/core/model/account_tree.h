#pragma once

#include <map>
#include <set>

#include "core/base/text.h"

namespace steward {

/// Slurm's hierarchy of accounts. Names are in lower case.
struct AccountTree {
  /// The parent of each account; empty for the root.
  std::map<std::string, std::string, std::less<>> parents;

  /// The account, its parent, and so on up to the root. An unknown account has only itself.
  Strings lineage_of(std::string_view account) const;
  /// These accounts, and all that are below any of them.
  Strings subtrees_of(const Strings& accounts) const;
  /// These accounts, and all that are above any of them.
  std::set<std::string> with_ancestors(const Strings& accounts) const;

  bool operator==(const AccountTree&) const = default;
};

}  // namespace steward
