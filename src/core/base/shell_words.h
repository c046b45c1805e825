#pragma once

#include "core/base/text.h"

namespace steward {

/// The words of a command line, with a shell's quotes and backslashes undone and nothing expanded.
/// Throws if a quote is left open.
Strings split_words(std::string_view line);

/// A word as it has to be typed for a shell to take it as it is.
std::string shell_quoted(std::string_view word);
std::string shell_line(const Strings& words);

}  // namespace steward
