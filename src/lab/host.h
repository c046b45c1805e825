#pragma once

#include "base/host.h"

// What a throwaway Slurm needs to know of the machine that it runs on.
namespace steward::lab {

std::string own_user_name();

/// Random text, fit to be a key or a password.
std::string secret();

/// On the loopback address.
bool is_listening(unsigned port);

/// Where this program's own plugins are: in the build tree, or wherever they were installed.
std::string own_plugin_folder();

/// The folders of the Slurm that this was built for, then PATH's, then /usr/sbin.
std::string program_path();

}  // namespace steward::lab
