#pragma once

#include "core/base/text.h"

// These functions need no slurm.conf.
namespace steward::slurm {

/// Expands `n[01-03],gpu7`. Throws if the text is not a host list, or has over a million names.
Strings expand_hosts(const std::string& list);
/// The reverse, in the order of the names.
std::string compress_hosts(const Strings& names);

}  // namespace steward::slurm
