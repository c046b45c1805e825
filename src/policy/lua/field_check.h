#pragma once

#include "core/base/text.h"

namespace steward::policy::lua {

/// A "file:line: cause" for each place where Lua names a field of a job or a partition, or a
/// constant in `slurm`, that this Slurm lacks. At run time those would silently be nil.
Strings unknown_fields(const std::string& path, std::string_view code);

}  // namespace steward::policy::lua
