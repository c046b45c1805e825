#pragma once

#include "core/base/text.h"

namespace steward::jobinfo {

/// Runs `jobinfo` with these arguments, and ends the process.
[[noreturn]] void run_command(const Strings& words);

}  // namespace steward::jobinfo
