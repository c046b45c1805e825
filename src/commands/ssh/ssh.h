#pragma once

#include "core/base/text.h"

namespace steward::commands {

/// `steward ssh`, or `parallel-ssh-cmd`. Returns the exit code.
int ssh(const std::string& name, Strings arguments);

}  // namespace steward::commands
