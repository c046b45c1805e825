#pragma once

#include <functional>

#include "core/base/text.h"

namespace steward::slurm {

/// What would not work with a slurmctld that has only the symbols for which `is_exported` is true.
Strings missing_internals(const std::function<bool(const char* name)>& is_exported);

}  // namespace steward::slurm
