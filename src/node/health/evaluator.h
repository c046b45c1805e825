#pragma once

#include "node/health/bash.h"

namespace steward::health {

/// Runs one line. A built-in check or a plain assignment runs in this process, and any other line
/// in bash. Never throws.
Result evaluate(const Line& line, Bash& bash, Call call, bool is_booting);

/// Sets the variable of a plain assignment. Returns false if the words are anything else.
bool assign(const Line& line, const Strings& words);

/// Whether a function of the site's, or of NHC's, takes the place of the built-in check.
bool is_for_bash(const CheckType& type, const Strings& words, const Scripts& scripts);

/// Whether the line only sets variables, and so is not reported as a check.
bool only_assigns(const Line& line);

}  // namespace steward::health
