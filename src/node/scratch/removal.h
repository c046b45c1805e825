#pragma once

#include "node/scratch/directory.h"

namespace steward::node {

/// Removes all that a directory holds, however deep, and even while a process still writes there.
/// It follows no link and enters no mount. Returns whether nothing is left.
bool empty_out(const Directory& top);

/// Does that in a process of its own, which nobody waits for, unless one is at it already.
void empty_out_in_background(const Directory& top);

}  // namespace steward::node
