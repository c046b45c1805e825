#pragma once

#include "node/resctrl/settings.h"

namespace steward::resctrl {

std::string place_of(const Yaml& key, const TextFile& file);

/// A `schemata` key: text in the kernel's form, with blank lines, comments and spaces forgiven. It
/// checks all that does not depend on the node.
std::vector<RawLimit> read_schemata(const Yaml& key, const TextFile& file, bool allows_all);

}  // namespace steward::resctrl
