#pragma once

#include "node/health/bash.h"

namespace steward::health {

/// Carries out one line in this process: a built-in check or an assignment itself, and any other
/// through bash. Nothing is thrown.
Result evaluate(const Line& line, Bash& bash, Call call, bool is_booting);

/// Carries out a plain assignment. False if the words are anything else.
bool assign(const Line& line, const Strings& words);

/// Whether a function of the site's, or of NHC's, takes the place of the built-in check.
bool is_for_bash(const CheckType& type, const Strings& words, const Scripts& scripts);

/// Whether the line only sets variables, and so is no check to report.
bool only_assigns(const Line& line);

}  // namespace steward::health
