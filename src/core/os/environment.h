#pragma once

#include "core/base/text.h"

namespace steward {

/// The value of a variable, or `fallback` if it is unset or empty.
std::string environment_or(const char* name, std::string_view fallback);
/// This process's variables, as `NAME=value`.
Strings own_environment();
/// If a name occurs twice, the later value is used.
void replace_environment(const Strings& variables);

}  // namespace steward
