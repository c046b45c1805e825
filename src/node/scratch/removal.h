#pragma once

#include "node/scratch/directory.h"

namespace steward::node {

/// Removes everything in a directory, at any depth, even while a process still writes there.
/// Follows no link and enters no mount. Returns whether the directory is now empty.
bool remove_contents(const Directory& top);

/// Calls remove_contents in a detached process, unless another process is already doing so.
void remove_contents_in_background(const Directory& top);

}  // namespace steward::node
