#pragma once

#include "core/os/host.h"

namespace steward::lab {

std::string own_user_name();

/// Random text for a key or a password.
std::string random_secret();

/// On the loopback address.
bool is_listening(unsigned port);

}  // namespace steward::lab
