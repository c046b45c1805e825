#pragma once

#include "core/os/host.h"

// What a throwaway Slurm needs to know of the machine that it runs on.
namespace steward::lab {

std::string own_user_name();

/// Random text, fit to be a key or a password.
std::string secret();

/// On the loopback address.
bool is_listening(unsigned port);

}  // namespace steward::lab
