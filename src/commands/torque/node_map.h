#pragma once

#include <set>

#include "core/cli/colour.h"
#include "core/model/node_record.h"

// gnodes' pictures.
namespace steward::torque {

struct NodeMap {
  Inventory inventory;
  std::set<std::string, std::less<>> marked;
  cli::Palette palette;

  /// A box for each kind of node in each partition.
  std::string boxes(size_t screen_width) const;
  /// The site's own picture, with each node's bar written over what follows its name.
  std::string over(std::string_view layout) const;
};

/// A character for each CPU, or a word.
std::string bar_of(const NodeRecord& node);

/// `n2` comes before `n10`.
bool is_before(std::string_view name, std::string_view other);

}  // namespace steward::torque
