#pragma once

#include <string_view>

namespace steward::policy::lua {

/// The whole of steward-lua: loads a rule's modules, and runs them until the process that started
/// it closes the socket. Returns the exit code.
int serve(std::string_view expected_build);

}  // namespace steward::policy::lua
