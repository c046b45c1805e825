#pragma once

#include "health/bash.h"

namespace steward::health {

/// Carries out one line in this process: a built-in check or an assignment itself, and any other
/// through bash. Nothing is thrown.
Result evaluate(const Line& line, Bash& bash, Call call, bool is_booting);

/// Whether the line only sets variables, and so is no check to report.
bool only_assigns(const Line& line);

}  // namespace steward::health
