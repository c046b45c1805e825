#pragma once

#include "node/resctrl/settings.h"

namespace steward::resctrl {

std::string place_of(const Yaml& key, const TextFile& file);

/// Reads a `schemata` key: text in the kernel's form, which may also have blank lines, comments and
/// spaces. Validates everything that does not depend on the node.
std::vector<RawLimit> read_schemata(const Yaml& key, const TextFile& file, bool allows_all);

}  // namespace steward::resctrl
