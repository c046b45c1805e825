#pragma once

#include "core/base/text.h"

namespace steward::health {

/// Splits a line into words as bash would, with variables from the environment. Nullopt if the line
/// uses any syntax other than quotes, `$NAME` and `${NAME}`, or names a variable that only bash may
/// know.
std::optional<Strings> plain_words(std::string_view line);

/// Whether a line or a word begins with `NAME=`.
bool is_assignment(std::string_view text);

}  // namespace steward::health
