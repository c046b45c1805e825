#pragma once

#include "core/base/text.h"

namespace steward {

/// The words of a command line, with a shell's quotes and backslashes undone and nothing expanded.
/// Throws if a quote is left open.
Strings split_words(std::string_view line);

/// Quotes a word, if necessary, so that a shell reads it literally.
std::string shell_quoted(std::string_view word);
std::string shell_line(const Strings& words);

}  // namespace steward
